"""The poses in which the orienters that score cube rotations are shown their training shapes."""

import torch
from torch import Tensor

from vncore.rotations import principal_frame, random_rotations

_UNIFORM_SHARE = 0.1
_SHARPNESS = 8
"""Of the softmax over traces: of two rotations 40 and 50 degrees off, the nearer gets seven eighths."""


def poses_met_in_use(
    aligned: Tensor, near: Tensor, lots: Tensor, near_share: float, generator: torch.Generator
) -> Tensor:
    """`(B, 3, 3)`: by uniform `lots` `(B, 1, 1)`, the `near` pose, the principal frame, or for a few a uniform pose."""
    far = torch.where(lots < 1 - _UNIFORM_SHARE, principal_frame(aligned).mT, random_rotations(len(lots), generator))
    return torch.where(lots < near_share, near, far)


def truth_shares(lacking: Tensor) -> Tensor:
    """`(..., 24)`: each cube rotation's share of the truth, given the turns `(..., 24, 3, 3)` that they lack to it."""
    return (_SHARPNESS * lacking.diagonal(dim1=-2, dim2=-1).sum(-1)).softmax(-1)
