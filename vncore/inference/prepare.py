"""From a user's shape to the cloud that a network takes, and from that cloud back to every row.

Every choice here rests on distances alone, so a moved, scaled, turned or shuffled copy gives the same cloud.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from vncore.errors import InputError
from vncore.io import Labels, Shape, sample_surface
from vncore.io.surface import triangle_areas

MIN_POINTS = 32
NETWORK_POINTS = 2048
CANDIDATES = 16384
"""How many points of a large cloud, or of a mesh's surface, the network's are picked from."""
NO_READING = 1e30
"""Sensors that do not write NaN for a missing point write the largest float."""


@dataclass(frozen=True)
class Prepared:
    """A shape and the network's cloud of it."""

    shape: Shape
    points: np.ndarray
    """`(n, 3)` float64, centred on its mean and scaled to the unit ball."""
    center: np.ndarray
    scale: float
    rows: np.ndarray
    """`(n,)`: the row of the shape that each point is, or for a mesh a corner of its face."""
    faces: np.ndarray | None
    """`(n,)`: the face that each point lies on; None for a cloud."""

    def to_unit(self, positions: np.ndarray) -> np.ndarray:
        return (positions - self.center) / self.scale

    def from_unit(self, positions: np.ndarray) -> np.ndarray:
        return positions * self.scale + self.center

    def labels(self, labels: Labels) -> np.ndarray:
        """The label of each of `points`."""
        if labels.per_face and self.faces is None:
            raise InputError(f"{self.shape.name}: has face labels, but no faces with any area")
        return labels.values[self.faces if labels.per_face else self.rows]

    def nearest_points(self, positions: np.ndarray) -> np.ndarray:
        """For `(M, 3)` positions in the shape's units, the closest of `points`; -1 where there is no reading."""
        nearest = np.full(len(positions), -1)
        if positions is self.shape.points and self.faces is None:
            nearest[self.rows] = np.arange(len(self.rows))
        if (pending := has_reading(positions) & (nearest < 0)).any():
            nearest[pending] = KDTree(self.points).query(self.to_unit(positions[pending]))[1]
        return nearest

    @cached_property
    def nearest_to_rows(self) -> np.ndarray:
        return self.nearest_points(self.shape.points)

    def nearest_rows(self, unit_positions: np.ndarray) -> np.ndarray:
        """The rows of the whole shape that lie closest to positions in the unit ball."""
        rows, tree = self._row_tree
        # An exact search from just off a dense surface visits more points the denser it is. The slack bounds that.
        return rows[tree.query(unit_positions, eps=0.1 if len(rows) > CANDIDATES else 0)[1]]

    @cached_property
    def _row_tree(self) -> tuple[np.ndarray, KDTree]:
        rows = np.flatnonzero(has_reading(self.shape.points))
        return rows, KDTree(self.to_unit(self.shape.points[rows]), leafsize=32, balanced_tree=False)


def has_reading(points: np.ndarray) -> np.ndarray:
    return (np.abs(points) < NO_READING).all(1)


def prepare(shape: Shape) -> Prepared:
    """A cloud of up to 2,048 valid points passes whole, less any far outliers. Anything else is sampled evenly."""
    if triangle_areas(shape).any():
        points, rows, faces = sample_surface(shape, CANDIDATES, np.random.default_rng(0))
    else:
        rows, faces = np.flatnonzero(has_reading(shape.points)), None
        points = shape.points[rows]
    _check_count(len(points), shape)
    candidates = _candidates(points)
    _check_count(len(candidates), shape)
    core, reach = _enclosing_ball(points[candidates])
    if len(points) > NETWORK_POINTS:
        candidates = candidates[_lengths(points[candidates] - core) <= reach]
        kept = candidates[_spread_evenly(points[candidates])]
    else:
        kept = np.flatnonzero(_lengths(points - core) <= reach)
    _check_count(len(kept), shape)

    center = points[kept].mean(0)
    centered = points[kept] - center
    scale = float(_lengths(centered).max())
    # Below a few units in the last place of the coordinates, an extent is only rounding.
    extents = np.linalg.svd(centered, compute_uv=False) / np.sqrt(len(kept))
    if extents[1] <= max(1e-6 * extents[0], 1e-13 * np.abs(center).max()):
        raise InputError(f"{shape.name}: all its points coincide or lie on one line")
    return Prepared(shape, centered / scale, center, scale, rows[kept], None if faces is None else faces[kept])


def _check_count(count: int, shape: Shape) -> None:
    if count < MIN_POINTS:
        raise InputError(f"{shape.name}: has too few distinct, valid points: {count}, where {MIN_POINTS} are needed")


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("nx,nx->n", vectors, vectors))


def _candidates(points: np.ndarray) -> np.ndarray:
    """Rows of up to `CANDIDATES` distinct points, taken at even steps from the innermost to the outermost."""
    order = np.argsort(_lengths(points - points.mean(0)))
    # Repeats of one point, such as a depth camera's (0, 0, 0), lie together in that order and count once.
    order = order[np.append(True, np.diff(points[order], axis=0).any(1))]
    return order[np.linspace(0, len(order) - 1, min(len(order), CANDIDATES)).round().astype(np.int64)]


def _enclosing_ball(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Centre and radius of a ball that leaves out far outliers, which are at most a twentieth of the points.

    It ends within the first wide empty shell, or at four times the distance that holds the rest.
    """
    center = points.mean(0)
    for _ in range(2):  # The mean of the inner nine tenths, which outliers cannot drag away.
        center = points[np.argsort(_lengths(points - center))[: len(points) * 9 // 10]].mean(0)
    outer = np.sort(_lengths(points - center))[len(points) * 19 // 20 - 1 :]
    before_gaps = outer[:-1][outer[1:] > 1.6 * outer[:-1]]
    return center, (1.3 * before_gaps).min(initial=4 * outer[0])


def _spread_evenly(points: np.ndarray) -> np.ndarray:
    """Rows of up to 2,048 points that cover the shape evenly, however uneven its density, without strays."""
    rows = _farthest_points(points)
    # Farthest-point sampling seeks out every stray point, and its even spacing makes them easy to tell.
    gaps = KDTree(points[rows]).query(points[rows], k=5)[0][:, -1]
    return rows[gaps <= 4 * np.median(gaps)]


def _farthest_points(points: np.ndarray) -> np.ndarray:
    centered = points - points.mean(0)
    squares = _lengths(centered) ** 2
    # |p - q|^2 - |q|^2 is then one matrix-vector product per pick.
    columns = np.vstack([-2 * centered.T, squares])
    queries = np.column_stack([centered, np.ones(len(points))])
    gaps, chosen = np.full(len(points), np.inf), [len(points) - 1]
    while len(chosen) < min(NETWORK_POINTS, len(points)):
        np.minimum(gaps, queries[chosen[-1]] @ columns + squares[chosen[-1]], out=gaps)
        gaps[chosen[-1]] = -np.inf
        chosen.append(int(gaps.argmax()))
    return np.array(chosen)
