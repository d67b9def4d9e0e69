"""From a user's shape to the cloud that a network takes, and from that cloud back to every row."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from vncore.errors import InputError
from vncore.inference.blas import on_one_thread
from vncore.inference.selection import CANDIDATES, select_points
from vncore.io import Labels, Shape, sample_surface
from vncore.io.shape import MIN_POINTS, has_reading
from vncore.io.surface import triangle_areas
from vncore.unit_ball import unit_ball

if TYPE_CHECKING:
    from scipy.spatial import KDTree

NETWORK_POINTS = 2048
SEARCH_SLACK = 0.1
"""An exact search from just off a dense surface visits more points the denser it is. This much error bounds that."""
LEAF_POINTS = 32
THINNEST = 1e-6
"""A shape narrower than this share of its length is a line."""
ROUNDING = 1e-13
"""An extent below this share of the coordinates is a few units in their last place."""
LONGITUDE_RANGE = 360
DEGREES_PER_METER = 1e-3
"""A degree is up to 111 km, so even a flat object in degrees and metres is this much narrower than it is tall."""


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
            nearest[pending] = _tree(self.points).query(self.to_unit(positions[pending]))[1]
        return nearest

    @cached_property
    def nearest_to_rows(self) -> np.ndarray:
        return self.nearest_points(self.shape.points)

    def nearest_rows(self, unit_positions: np.ndarray) -> np.ndarray:
        """The rows of the whole shape that lie closest to positions in the unit ball."""
        rows, tree = self._row_tree
        return rows[tree.query(unit_positions, eps=SEARCH_SLACK if len(rows) > CANDIDATES else 0)[1]]

    @cached_property
    def _row_tree(self) -> tuple[np.ndarray, "KDTree"]:
        rows = np.flatnonzero(has_reading(self.shape.points))
        return rows, _tree(self.to_unit(self.shape.points[rows]), leafsize=LEAF_POINTS, balanced_tree=False)


def _tree(points: np.ndarray, **options: int) -> "KDTree":
    from scipy.spatial import KDTree  # Slow to import, and orienting does not need it.

    return KDTree(points, **options)


@on_one_thread
def prepare(shape: Shape, keep: Callable[[np.ndarray], np.ndarray] | None = None) -> Prepared:
    """A cloud of up to 2,048 valid points passes whole, less any far outliers. Anything else is sampled evenly.

    `keep` says which of `(M, 3)` positions, in the shape's units, belong to the object at all.
    """
    if (areas := triangle_areas(shape)).any():
        points, rows, faces = sample_surface(shape, CANDIDATES, np.random.default_rng(0), areas)
    else:
        rows, faces = np.flatnonzero(has_reading(shape.points)), None
        points = shape.points if len(rows) == len(shape.points) else shape.points[rows]
    if keep is not None:
        is_kept = keep(points)
        points, rows, faces = points[is_kept], rows[is_kept], None if faces is None else faces[is_kept]
    kept = select_points(points, NETWORK_POINTS) if len(points) else rows
    if len(kept) < MIN_POINTS:
        raise InputError(
            f"{shape.name}: has too few distinct, valid points: {len(kept)}, where {MIN_POINTS} are needed"
        )
    _check_extents(points[kept], shape)
    unit_points, center, radius = unit_ball(points[kept])
    return Prepared(shape, unit_points, center[0], radius.item(), rows[kept], None if faces is None else faces[kept])


def _check_extents(points: np.ndarray, shape: Shape) -> None:
    center, sizes = points.mean(0), np.ptp(points, axis=0)
    width, offset = sizes[:2].max(), np.abs(center[:2]).max()
    if 0 < width < DEGREES_PER_METER * min(sizes[2], offset) and offset <= LONGITUDE_RANGE:
        raise InputError(f"{shape.name}: x and y seem to be degrees; project the coordinates to metres first")
    extents = np.linalg.svd(points - center, compute_uv=False) / np.sqrt(len(points))
    if extents[1] <= max(THINNEST * extents[0], ROUNDING * np.abs(center).max()):
        raise InputError(f"{shape.name}: all its points coincide or lie on one line")
