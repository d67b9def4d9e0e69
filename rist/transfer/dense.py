"""Spread a correspondence between two network clouds to any position on the shapes."""

from typing import NamedTuple

import numpy as np
import torch

from choir.floors import Standing
from vncore.inference.prepare import Prepared
from vncore.inference.runner import Array, as_array
from vncore.protocols import Correspondence
from vncore.rotations import nearest_rotation

REACH = 0.1
"""How far from its nearest network point, in the unit ball, a position still counts as on the shape."""
_FIT_ROUNDS = 4
_LEAST = 1e-12


class Match(NamedTuple):
    """Where each of M positions on one shape lies on the other."""

    indices: Array
    """`(M,)`: the other shape's row, or its closest vertex; -1 for a position without a reading."""
    confidence: Array
    """`(M,)` in [0, 1]."""
    points: Array
    """`(M, 3)` in the other shape's coordinates. On a mesh they lie between the vertices; NaN where the index is -1."""


class ShapeMatch(Match):
    """A `Match` of every row of a target."""

    transform: Array
    """`(4, 4)`, for column vectors: the turn, scaling and shift that best lay the source on the target."""


def best_rotation(points: np.ndarray, counterparts: np.ndarray) -> np.ndarray:
    """The rotation `R` for which centred `points @ R.T` come closest to `counterparts`."""
    return nearest_rotation(torch.from_numpy(counterparts.T @ points)).numpy()


def similarity_transform(correspondence: Correspondence, source: Prepared, target: Prepared) -> np.ndarray:
    """`(4, 4)` from the source's coordinates to the target's. Unsure matches, and those far off the fit, count less."""
    starts, ends = source.points[as_array(correspondence.indices[0])], target.points
    weights = trust = as_array(correspondence.confidence[0]).astype(np.float64) + _LEAST
    for _ in range(_FIT_ROUNDS):
        start_center, end_center = (np.average(points, 0, weights) for points in (starts, ends))
        start_arms, end_arms = starts - start_center, ends - end_center
        # The ratio of the spreads, since wrong matches would shrink a least-squares scale.
        spreads = [weights @ np.square(arms).sum(1) + _LEAST for arms in (end_arms, start_arms)]
        linear = np.sqrt(spreads[0] / spreads[1]) * best_rotation(start_arms, weights[:, None] * end_arms)
        misses = np.square(start_arms @ linear.T - end_arms).sum(1)
        weights = trust / (1 + misses / (np.median(misses) + _LEAST))
    transform = np.eye(4)
    transform[:3, :3] = linear * target.scale / source.scale
    transform[:3, 3] = target.from_unit(end_center) - transform[:3, :3] @ source.from_unit(start_center)
    return transform


def presence(prepared: Prepared, positions: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """From 1 for positions on the object to 0 for strays and its floor, given each one's `nearest` network point."""
    with np.errstate(invalid="ignore", over="ignore"):
        unit = prepared.to_unit(positions)
        excess = np.maximum(np.linalg.norm(unit - prepared.points[nearest], axis=1) / REACH, 1)
        present = nearest >= 0
        if isinstance(prepared, Standing):
            present &= unit @ prepared.up > (prepared.points @ prepared.up).min() - _LEAST
        return np.where(present, np.exp(-np.square(excess - 1)), 0)


def carry(correspondence: Correspondence, start: Prepared, end: Prepared, positions: np.ndarray) -> Match:
    """Carry `positions` from `start` to `end`, given the correspondence with `end` as its source.

    A position goes where its nearest network point goes, and keeps its offset from it. So dense shapes match at
    their full resolution, and a turned copy matches row for row.
    """
    indices, confidence = as_array(correspondence.indices[0]), as_array(correspondence.confidence[0])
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
    match.confidence[valid] = confidence[nearest] * presence(start, positions[valid], nearest)
    match.points[valid] = end.shape.points[rows] if end.faces is None else end.from_unit(landed)
    return match
