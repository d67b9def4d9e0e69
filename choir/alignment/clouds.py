"""The shapes of a collection, with what is worked out once about their surfaces."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from vncore.clouds import to_unit_spread
from vncore.neighbors import gather_rows, nearest_neighbors

CHUNK = 16
"""Clouds worked on at once: few enough to stay in the cache."""
_PATCHES, _PATCH_POINTS = 384, 32
_TINY = 1e-12


@dataclass(frozen=True)
class Clouds:
    points: Tensor
    """`(B, N, 3)`, of unit spread and in random order."""
    patches: Tensor
    """`(B, P, 3, 3)`: the covariance, with trace 1, of the neighbours of each of the first P points."""
    thickness: Tensor
    """`(B, P)`: from 0 where those lie in a sheet to 1 where they fill a ball, less the shape's mean."""

    @classmethod
    def of(cls, points: Tensor) -> Self:
        points = to_unit_spread(points.float())
        neighbors = gather_rows(points, nearest_neighbors(points[:, :_PATCHES], points, _PATCH_POINTS).indices)
        offsets = neighbors - neighbors.mean(2, keepdim=True)
        patches = offsets.mT @ offsets / (offsets.square().sum((2, 3), keepdim=True) + _TINY)
        thickness = torch.linalg.det(3 * patches).clamp_min(0).sqrt()
        return cls(points, patches, thickness - thickness.mean(1, keepdim=True))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(torch.cat, zip(*((part.points, part.patches, part.thickness) for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Tensor | slice) -> Self:
        return type(self)(self.points[rows], self.patches[rows], self.thickness[rows])


def chunks(count: int, start: int = 0) -> list[slice]:
    return [slice(first, first + CHUNK) for first in range(start, count, CHUNK)]
