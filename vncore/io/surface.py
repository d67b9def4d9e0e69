"""Points spread over a mesh's surface."""

from typing import NamedTuple

import numpy as np

from vncore.errors import InputError
from vncore.io.labels import Labels
from vncore.io.shape import Shape, has_reading


class SurfaceSample(NamedTuple):
    points: np.ndarray
    """`(S, 3)` float64, in random order."""
    vertices: np.ndarray
    """`(S,)`: the corner of its triangle that each point is closest to."""
    faces: np.ndarray
    """`(S,)`: the face that each point lies on."""

    def labels(self, labels: Labels) -> np.ndarray:
        """Per-vertex or per-face labels, carried to the points."""
        return labels.values[self.faces if labels.per_face else self.vertices]


def triangle_areas(shape: Shape) -> np.ndarray:
    """`(T,)`, with 0 for a triangle that has a corner without a reading. Empty for a cloud."""
    if shape.triangles is None:
        return np.empty(0)
    points = np.where(has_reading(shape.points)[:, None], shape.points, np.nan)
    first, second, third = (points[corner] for corner in shape.triangles.T)
    with np.errstate(invalid="ignore", over="ignore"):
        return np.nan_to_num(np.linalg.norm(np.cross(second - first, third - first), axis=1) / 2, posinf=0)


def sample_surface(
    shape: Shape, count: int, generator: np.random.Generator, areas: np.ndarray | None = None
) -> SurfaceSample:
    """`count` points, uniform by area. A moved or scaled copy of the mesh gives the same points, moved alike."""
    total = np.cumsum(triangle_areas(shape) if areas is None else areas)
    if shape.triangles is None or not total[-1] > 0:
        raise InputError(f"{shape.name}: has no faces with any area")
    # Evenly spaced steps along the summed area give each face its share more exactly than independent draws.
    steps = (generator.permutation(count) + generator.random()) / count
    chosen = np.searchsorted(total / total[-1], steps, side="right").clip(max=len(total) - 1)
    corners, weights = shape.triangles[chosen], generator.dirichlet(np.ones(3), count)
    points = np.einsum("sc,scx->sx", weights, shape.points[corners])
    return SurfaceSample(points, corners[np.arange(count), weights.argmax(1)], shape.faces_of(chosen))
