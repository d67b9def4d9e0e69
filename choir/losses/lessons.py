"""The poses in which the orienters that score cube rotations are shown their training shapes."""

import torch
from torch import Tensor

from vncore.rotations import random_rotations

_UNIFORM_SHARE = 0.1
_SHARPNESS = 8
"""Of the softmax over traces: of two rotations 40 and 50 degrees off, the nearer gets seven eighths."""


def poses_met_in_use(axes: Tensor, near: Tensor, lots: Tensor, near_share: float, generator: torch.Generator) -> Tensor:
    """`(B, 3, 3)`: by uniform `lots` `(B, 1, 1)`, the `near` pose, the principal `axes`, or for a few any pose."""
    far = torch.where(lots < 1 - _UNIFORM_SHARE, axes.mT, random_rotations(len(lots), generator))
    return torch.where(lots < near_share, near, far)


def half_turns(axes: Tensor, share: float, generator: torch.Generator) -> Tensor:
    """`(B, 3, 3)`: for a `share` of the frames, a half turn about one of their `axes`, and otherwise no turn."""
    lots = torch.rand(len(axes), 1, 1, generator=generator, device=axes.device)
    axis = axes.take_along_dim((3 * lots / max(share, 1e-9)).clamp_max(2).long(), dim=1)
    identity = torch.eye(3, dtype=axes.dtype, device=axes.device)
    return torch.where(lots < share, 2 * axis.mT * axis - identity, identity)


def truth_shares(lacking: Tensor) -> Tensor:
    """`(..., 24)`: each cube rotation's share of the truth, given the turns `(..., 24, 3, 3)` that they lack to it."""
    return (_SHARPNESS * lacking.diagonal(dim1=-2, dim2=-1).sum(-1)).softmax(-1)
