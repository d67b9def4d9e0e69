"""Vectors for Z that point at what tells a shape's ends apart, such as a fin."""

import torch
from torch import Tensor, nn

from rist.networks.canonical_encoder import ContextBlock
from rist.networks.descriptors import WIDE_RADII, principal_view
from vncore.ops.linear import Linear

_WIDTH = 48
_FEATURES = 9 + 6 * len(WIDE_RADII)
_FLAT_VARIANCE = 1e-4
"""Added to each axis's variance, so that a flat shape's noise is not blown up to unit size."""
_SPREAD_GAIN, _MOMENT_GAIN = 2, 3
"""They bring those features to about the size of a position, so that all count from the first step."""


class Landmarks(nn.Module):
    """`(B, N, 3)` to `(B, 3, count)`: means of the points, weighted axis by axis in the principal frame.

    The weights come from features that do not change when an axis changes sign, so the vectors turn with the cloud.
    """

    def __init__(self, count: int) -> None:
        super().__init__()
        self.weights = nn.Sequential(
            Linear(_FEATURES, _WIDTH),
            nn.ReLU(),
            Linear(_WIDTH, _WIDTH),
            ContextBlock(_WIDTH),
            nn.LayerNorm(_WIDTH),
            Linear(_WIDTH, 3 * count),
            nn.Unflatten(-1, (3, count)),
        )

    def forward(self, points: Tensor) -> Tensor:
        frame, cloud, moments = principal_view(points)
        standard = cloud / (cloud.square().mean(1, keepdim=True) + _FLAT_VARIANCE).sqrt()
        offsets, thickness, _ = moments.chunk(3, dim=-1)
        # An offset and the side that its point lies on change sign together.
        outward = offsets * standard.tanh()[:, :, None]
        surroundings = torch.cat([outward.flatten(2), thickness.flatten(2)], dim=-1)
        spread = cloud.std(1, keepdim=True).expand_as(cloud)
        features = torch.cat([cloud.abs(), standard.abs(), _SPREAD_GAIN * spread, _MOMENT_GAIN * surroundings], dim=-1)
        return frame.mT @ (self.weights(features) * standard[..., None]).mean(1)
