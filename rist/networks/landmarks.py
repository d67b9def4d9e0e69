"""Vectors for Z that point at what tells a shape's ends apart, such as a fin."""

import torch
from torch import Tensor, nn

from rist.networks.canonical_encoder import ContextBlock
from rist.networks.descriptors import principal_view
from vncore.ops.linear import Linear

_WIDTH = 48


class Landmarks(nn.Module):
    """`(B, N, 3)` to `(B, 3, count)`: means of the points, weighted axis by axis in the principal frame.

    The weights come from features that do not change when an axis changes sign, so the vectors turn with the cloud.
    """

    def __init__(self, count: int) -> None:
        super().__init__()
        layers = Linear(21, _WIDTH), nn.ReLU(), Linear(_WIDTH, _WIDTH), ContextBlock(_WIDTH), nn.LayerNorm(_WIDTH)
        self.weights = nn.Sequential(*layers, Linear(_WIDTH, 3 * count), nn.Unflatten(-1, (3, count)))

    def forward(self, points: Tensor) -> Tensor:
        frame, cloud, moments = principal_view(points)
        standard = cloud / (cloud.square().mean(1, keepdim=True) + 1e-4).sqrt()
        outward = (moments[..., :3] * standard.tanh()[:, :, None]).flatten(2)
        thickness = moments[..., 3:6].flatten(2)
        spread = cloud.std(1, keepdim=True).expand_as(cloud)
        features = torch.cat([cloud.abs(), standard.abs(), 2 * spread, 3 * outward, 3 * thickness], dim=-1)
        return frame.mT @ (self.weights(features) * standard[..., None]).mean(1)
