"""How alike whole shapes are, by one coarse grid each. A comparison takes microseconds, where a match takes 10 ms."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from choir.networks.moment_grid import CHANNELS, moment_grid, turned_grids
from vncore.clouds import to_unit_spread
from vncore.inference.blas import on_one_thread
from vncore.ops.constants import constant
from vncore.rotations import CUBE, principal_frame

_GRID = 6
_BLOCK = 128
"""How many shapes are turned at once."""


def sketch(cloud: Tensor, rotation: Tensor | None) -> np.ndarray:
    """`(D,)` of unit length, for one cloud `(1, N, 3)` in the pose `rotation`, or else in its principal frame."""
    upright = to_unit_spread(cloud) @ (principal_frame(cloud) if rotation is None else rotation).mT
    return F.normalize(moment_grid(upright, _GRID).flatten(1))[0].cpu().numpy()


@on_one_thread
def resemblance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`(M, N)`, up to 1, between stacks of sketches. The best of the cube's turns counts, so poses need not agree."""
    blocks = []
    for block in torch.from_numpy(first).split(_BLOCK):
        turned = turned_grids(block.unflatten(1, (-1, CHANNELS)), constant(CUBE, block), _GRID)
        blocks.append((turned.flatten(0, 1).flatten(1).numpy() @ second.T).reshape(len(block), len(CUBE), -1).max(1))
    return np.concatenate(blocks)
