"""Spread a correspondence between two network clouds to any position on the shapes."""

from typing import NamedTuple

import numpy as np
import torch

from vncore.inference.prepare import Prepared
from vncore.inference.runner import Array
from vncore.rotations import nearest_rotation

REACH = 0.1
"""How far from its nearest network point, in the unit ball, a position still counts as on the shape."""


class Match(NamedTuple):
    """Where each of M positions on one shape lies on the other."""

    indices: Array
    """`(M,)`: the other shape's row, or its closest vertex; -1 for a position without a reading."""
    confidence: Array
    """`(M,)` in [0, 1]."""
    points: Array
    """`(M, 3)` in the other shape's coordinates. On a mesh they lie between the vertices; NaN where the index is -1."""


def best_rotation(points: np.ndarray, counterparts: np.ndarray) -> np.ndarray:
    """The rotation `R` for which centred `points @ R.T` come closest to `counterparts`."""
    return nearest_rotation(torch.from_numpy(counterparts.T @ points)).numpy()


def spread_match(
    start: Prepared, end: Prepared, indices: np.ndarray, confidence: np.ndarray, positions: np.ndarray
) -> Match:
    """Carry `positions` from `start` to `end`, given the point of `end` that each point of `start` corresponds to.

    A position goes where its nearest network point goes, and keeps its offset from it. So dense shapes match at
    their full resolution, and a turned copy matches row for row.
    """
    nearest = start.nearest_to_rows if positions is start.shape.points else start.nearest_points(positions)
    # Taking neighbours together keeps the search of a large shape in the cache.
    valid = np.argsort(nearest.astype(np.int16), kind="stable")[np.count_nonzero(nearest < 0) :]
    nearest = nearest[valid]
    offsets = start.to_unit(positions[valid]) - start.points[nearest]
    excess = np.maximum(np.linalg.norm(offsets, axis=1) / REACH, 1)
    landed = end.points[indices[nearest]]
    if end.faces is None and not offsets.any():
        rows = end.rows[indices[nearest]]
    else:
        landed += offsets / excess[:, None] @ best_rotation(start.points, end.points[indices]).T
        rows = end.nearest_rows(landed)

    match = Match(np.full(len(positions), -1), np.zeros(len(positions)), np.full((len(positions), 3), np.nan))
    match.indices[valid] = rows
    match.confidence[valid] = confidence[nearest] * np.exp(-((excess - 1) ** 2))
    match.points[valid] = end.shape.points[rows] if end.faces is None else end.from_unit(landed)
    return match
