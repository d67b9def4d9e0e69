"""Centring, scaling and moments of clouds `(..., N, 3)`."""

import torch
from torch import Tensor

from vncore.unit_ball import unit_ball

MOMENT_VECTORS = 3
"""How many vectors `moment_vectors` gives each point."""
_LEAST_SQUARE = 1e-24
"""Keeps a cloud of one repeated point finite."""
_TRACE = 2
"""The longest axis of an ordinary shape then has a variance near 1, so that x, S x and S^2 x are alike in size."""


def to_unit_ball(points: Tensor) -> Tensor:
    """Centre on the mean and put the farthest point at distance 1."""
    return unit_ball(points)[0]


def to_unit_spread(points: Tensor) -> Tensor:
    """Centre on the mean and make the RMS radius 1, which one stray point hardly changes."""
    centered = points - points.mean(-2, keepdim=True)
    return centered / centered.square().sum(-1, keepdim=True).mean(-2, keepdim=True).clamp_min(_LEAST_SQUARE).sqrt()


def mean_and_spread(points: Tensor) -> tuple[Tensor, Tensor]:
    """The mean `(..., 3)` and the RMS radius `(...)`."""
    center = points.mean(-2)
    return center, (points - center[..., None, :]).square().sum(-1).mean(-1).sqrt()


def moment_vectors(points: Tensor) -> Tensor:
    """`(..., N, 3, 3)`: each point x, S x and S^2 x, for the covariance S scaled to a trace of 2.

    Vector Neurons see axes only through such products, since an axis has no sign to give it a vector.
    """
    covariance = points.mT @ points
    covariance = _TRACE * covariance / points.square().sum((-2, -1), keepdim=True).clamp_min(_LEAST_SQUARE)
    once = points @ covariance
    return torch.stack([points, once, once @ covariance], dim=-1)
