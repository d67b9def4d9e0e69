"""How alike whole shapes are, by one coarse grid each. A comparison takes microseconds, where a match takes 10 ms."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from choir.networks.moment_grid import CHANNELS, moment_grid, turned_grids
from vncore.clouds import to_unit_spread
from vncore.errors import InputError
from vncore.ops.constants import constant
from vncore.rotations import CUBE, principal_frame

_GRID = 6
_BLOCK = 128
"""How many shapes are turned at once."""
_CANDIDATES = 1000
"""A larger collection is covered by choosing among this many of its shapes, so the cost grows in line with it."""


def sketch(cloud: Tensor, rotation: Tensor | None) -> np.ndarray:
    """`(D,)` of unit length, for one cloud `(1, N, 3)` in the pose `rotation`, or else in its principal frame."""
    upright = to_unit_spread(cloud) @ (principal_frame(cloud) if rotation is None else rotation).mT
    return F.normalize(moment_grid(upright, _GRID).flatten(1))[0].cpu().numpy()


def resemblance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`(M, N)`, up to 1, between stacks of sketches. The best of the cube's turns counts, so poses need not agree."""
    blocks = []
    for block in torch.from_numpy(first).split(_BLOCK):
        turned = turned_grids(block.unflatten(1, (-1, CHANNELS)), constant(CUBE, block), _GRID)
        blocks.append((turned.flatten(0, 1).flatten(1).numpy() @ second.T).reshape(len(block), len(CUBE), -1).max(1))
    return np.concatenate(blocks)


def covering(collection: Sequence[np.ndarray], count: int, covered: Sequence[np.ndarray]) -> list[int]:
    """`count` places in a `collection` of sketches, by the greedy solution of facility location.

    Each is the one that most raises the collection's resemblance to the closest chosen or `covered` sketch.
    """
    if not 0 < count <= len(collection):
        raise InputError(f"cannot suggest {count} of {len(collection)} unlabelled shapes")
    sketches, choices = np.stack(collection), min(max(_CANDIDATES, count), len(collection))
    candidates = np.arange(choices) * len(sketches) // choices
    table = resemblance(sketches[candidates], sketches)
    closest = resemblance(np.stack(covered), sketches).max(0) if covered else np.zeros_like(table[0])
    chosen: list[int] = []
    for _ in range(count):
        gains = np.maximum(table - closest, 0).sum(1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        closest = np.maximum(closest, table[chosen[-1]])
    return candidates[chosen].tolist()
