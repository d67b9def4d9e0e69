"""A shape in memory, and the rigid motion that a file can be rewritten with."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from vncore.errors import InputError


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
    """The file's named per-point or per-face values, where it has any."""
    name: str = "the shape"
    """What error messages call it."""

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


def polygon_mesh(points: np.ndarray, corners: np.ndarray, sizes: np.ndarray) -> Shape:
    """The mesh whose faces take `sizes[f]` vertex rows each, in turn, from the flat array `corners`."""
    if not len(sizes):
        return Shape(points)
    if sizes.min() < 3:
        raise InputError(f"face {sizes.argmin()} has fewer than three corners")
    if corners.min() < 0 or corners.max() >= len(points):
        raise InputError(f"a face uses a vertex that is not among its {len(points):,}")
    corners, sizes = corners.astype(np.int64), sizes.astype(np.int64)
    if sizes.max() == 3:
        return Shape(points, corners.reshape(-1, 3))
    faces = np.repeat(np.arange(len(sizes)), sizes - 2)
    first = (np.cumsum(sizes) - sizes)[faces]
    second = np.arange(len(faces)) + 2 * faces + 1
    return Shape(points, corners[np.stack([first, second, second + 1], axis=1)], faces)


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
        with np.errstate(invalid="ignore"):  # Some sensors write infinity for "no reading".
            return directions @ self.rotation.T


class ShapeFile(Protocol):
    """A parsed file that can be written again with only its geometry changed."""

    shape: Shape

    def write_moved(self, destination: Path, motion: Motion) -> None: ...
