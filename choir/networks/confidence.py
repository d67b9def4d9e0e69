"""How sure an orienter may be of its first pose."""

import math

import torch
from torch import Tensor

from choir.networks.moment_grid import mass_grid

_GRID = 8
_TWIN_DISTANCE, _TWIN_SOFTNESS = 0.13, 0.012
"""The Hellinger distance under which two poses look alike. Two samples of one shape lie at about half of it."""
_SAME_UP = math.cos(math.radians(15))
_SAMPLE_POINTS = 2048
"""Fewer points make two samples of one shape differ more."""


def twin_shares(clouds: Tensor, poses: Tensor) -> Tensor:
    """`(B, K)`: near 1 for the poses `(B, K, 3, 3)` that differ from the first by a symmetry about up, and else near 0.

    The clouds `(B, N, 3)` have unit spread.
    """
    # A pose that is not finite must reach the caller, who names the shape, and not fail here as an index.
    views = (clouds[:, None] @ poses.mT).flatten(0, 1).nan_to_num()
    roots = mass_grid(views, _GRID).sqrt().unflatten(0, poses.shape[:2])
    distances = (roots - roots[:, :1]).norm(dim=-1) / 2**0.5
    limit = _TWIN_DISTANCE * max(1, _SAMPLE_POINTS / clouds.shape[1]) ** 0.25
    same_up = (poses[:, :, 1] * poses[:, :1, 1]).sum(-1) > _SAME_UP
    shares = ((limit - distances) / _TWIN_SOFTNESS).sigmoid() * same_up
    return torch.cat([torch.ones_like(shares[:, :1]), shares[:, 1:]], dim=1)
