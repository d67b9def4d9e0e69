"""Centring, scaling and moments of clouds `(..., N, 3)`."""

import torch
from torch import Tensor

MOMENT_VECTORS = 3
"""How many vectors `moment_vectors` gives each point."""


def to_unit_ball(points: Tensor) -> Tensor:
    """Centre on the mean and put the farthest point at distance 1."""
    centered = points - points.mean(-2, keepdim=True)
    return centered / centered.norm(dim=-1, keepdim=True).amax(-2, keepdim=True).clamp_min(1e-12)


def to_unit_spread(points: Tensor) -> Tensor:
    """Centre on the mean and make the RMS radius 1, which one stray point hardly changes."""
    centered = points - points.mean(-2, keepdim=True)
    return centered / centered.square().sum(-1, keepdim=True).mean(-2, keepdim=True).clamp_min(1e-24).sqrt()


def moment_vectors(points: Tensor) -> Tensor:
    """`(..., N, 3, 3)`: each point x, S x and S^2 x, for the covariance S scaled to a trace of 2.

    Vector Neurons see axes only through such products, since an axis has no sign to give it a vector.
    """
    covariance = points.mT @ points
    covariance = 2 * covariance / points.square().sum((-2, -1), keepdim=True).clamp_min(1e-12)
    once = points @ covariance
    return torch.stack([points, once, once @ covariance], dim=-1)
