"""A shape in memory, and the rigid motion that a file can be rewritten with."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

NO_READING = 1e30
"""Sensors that do not write NaN for a missing point write the largest float."""
MIN_POINTS = 32
"""Fewer points than this do not show a shape."""


@dataclass(frozen=True)
class Shape:
    """A cloud or a mesh, in its file's own order and units."""

    points: np.ndarray
    """`(N, 3)` float64: the points, or the mesh's vertices. Rows without a reading hold NaN."""
    triangles: np.ndarray | None = None
    """`(T, 3)` int64 rows of `points`; None for a cloud."""
    triangle_faces: np.ndarray | None = None
    """`(T,)`: the face that each triangle was cut from. None means one triangle per face."""
    fields: dict[str, np.ndarray] = field(default_factory=dict)
    """The file's named per-point or per-face values. Of a text table, only its labels and ids."""
    name: str = "the shape"
    """What error messages call it."""
    companions: tuple[Path, ...] = ()
    """The materials, textures and buffers that the file refers to."""
    warnings: tuple[str, ...] = ()
    """One line for each material or texture that the file refers to, but that is missing."""

    @property
    def face_count(self) -> int:
        if self.triangles is None:
            return 0
        return len(self.triangles) if self.triangle_faces is None else int(self.triangle_faces[-1]) + 1

    def faces_of(self, triangles: np.ndarray) -> np.ndarray:
        return triangles if self.triangle_faces is None else self.triangle_faces[triangles]

    def face_centers(self) -> np.ndarray:
        """`(F, 3)`: the mean of each face's triangle centres."""
        if self.triangles is None:
            return np.empty((0, 3))
        centers = self.points[self.triangles].mean(1)
        faces = self.faces_of(np.arange(len(self.triangles)))
        return np.column_stack([np.bincount(faces, axis) for axis in centers.T]) / np.bincount(faces)[:, None]


def has_reading(points: np.ndarray) -> np.ndarray:
    is_small = np.abs(points) < NO_READING
    return is_small[..., 0] & is_small[..., 1] & is_small[..., 2]


class Motion(NamedTuple):
    """`moved = (points - center) @ rotation.T`."""

    rotation: np.ndarray
    center: np.ndarray

    def move(self, points: np.ndarray) -> np.ndarray:
        return self.turn(points - self.center)

    def matrix(self) -> np.ndarray:
        """`(4, 4)`, for column vectors in homogeneous coordinates."""
        return np.vstack([np.column_stack([self.rotation, self.move(np.zeros(3))]), [0, 0, 0, 1]])

    def turn(self, directions: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore", over="ignore"):  # Some sensors write infinity for "no reading".
            return directions @ self.rotation.T

    def point_update(self, points: np.ndarray) -> np.ndarray:
        return as_update(points, self.move(points))

    def direction_update(self, directions: np.ndarray) -> np.ndarray:
        return as_update(directions, self.turn(directions))


def as_update(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """`after`, with NaN wherever a file keeps what it has: for an unchanged value, and in a row without a reading."""
    return np.where((after != before) & has_reading(before)[..., None], after, np.nan)


def apply_update(stored: np.ndarray, update: np.ndarray) -> None:
    np.copyto(stored, update, casting="unsafe", where=~np.isnan(update))


def type_for(stored: np.dtype, update: np.ndarray) -> np.dtype:
    """Floats keep their type. Integers that change become the smallest floats that hold all their digits."""
    if stored.kind == "f" or np.isnan(update).all():
        return stored
    return np.result_type(stored, np.float32).newbyteorder(stored.byteorder)  # type: ignore[arg-type]


class ShapeFile(Protocol):
    """A parsed file that can be written again with only its geometry changed."""

    shape: Shape

    def write_moved(self, destination: Path, motion: Motion) -> None:
        """Materials, textures and buffers are copied beside `destination`, under names that start like its own."""
