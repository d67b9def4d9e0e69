"""Planes that could be a floor or a table top under an object. Geometry alone cannot tell one from its own face."""

from typing import NamedTuple

import numpy as np

from vncore.inference.blas import on_one_thread
from vncore.inference.prepare import MIN_POINTS, Prepared

_SEEDS, _CONTENDERS, _REFITS = 96, 8, 4
_SEED_RADIUS = 0.2
"""Of the patch that gives a seed its normal. This and the lengths below are in radii of the cloud."""
_SLAB = 0.03
_THINNEST_SLAB, _THICKEST_SLAB = 0.006, 0.06
_SLAB_DEVIATIONS = 4.5
"""The floor's half thickness, in median distances of its points: three standard deviations of Gaussian noise."""
_LEAST_SHARE, _MOST_BELOW = 0.05, 0.02
_FOOT = 0.25
"""The lowest part of the object, by height, which must stand on the floor and within it."""
_MARGIN, _LEAST_SURROUND = 0.02, 0.5
"""A floor reaches this far past the object's foot, in at least this share of all directions."""
_DIRECTIONS = 16
_SAME_PLANE = 0.95
_MOST_PLANES = 2


class Plane(NamedTuple):
    """In the shape's own coordinates."""

    up: np.ndarray
    """The unit normal that points to the object."""
    top: np.ndarray
    """A point on the upper side of the floor's slab."""

    def is_above(self, positions: np.ndarray) -> np.ndarray:
        return (positions - self.top) @ self.up > 0


@on_one_thread
def supporting_planes(prepared: Prepared) -> list[Plane]:
    """The largest flat patches that have all else on one side, and reach out around it. Usually there is none."""
    points = prepared.points
    normals, offsets = _seed_planes(points)
    heights = normals @ points.T - offsets[:, None]
    inside = (np.abs(heights) < _SLAB).mean(1)
    outside = np.minimum((heights > _THICKEST_SLAB).mean(1), (heights < -_THICKEST_SLAB).mean(1))
    scores = np.where((inside > _LEAST_SHARE) & (outside < inside / 4), inside, 0)
    planes: list[Plane] = []
    for _ in range(_CONTENDERS):
        if len(planes) == _MOST_PLANES or not scores[seed := scores.argmax()]:
            break
        up, offset, slab = _refitted(points, heights[seed])
        scores[seed] = 0
        scores[(np.abs(normals @ up) > _SAME_PLANE) & (np.abs(offsets * (normals @ up) - offset) < _THICKEST_SLAB)] = 0
        if _carries(points, points @ up - offset, slab):
            planes.append(Plane(up, prepared.from_unit(up * (offset + slab))))
    return planes


def _seed_planes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The normal and offset of the surface round points from the innermost to the outermost, whatever their order."""
    squares = np.square(points).sum(1)
    seeds = np.argsort(squares)[np.linspace(0, len(points) - 1, _SEEDS).astype(int)]
    near = (squares[seeds, None] - 2 * points[seeds] @ points.T + squares < _SEED_RADIUS**2).astype(points.dtype)
    near /= near.sum(1, keepdims=True)
    means = near @ points
    products = (near @ (points[:, :, None] * points[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
    normals = np.linalg.eigh(products - means[:, :, None] * means[:, None]).eigenvectors[..., 0]
    return normals, (normals * means).sum(1)


def _refitted(points: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The least-squares plane of the points near height 0: its normal towards the rest, offset and half thickness."""
    slab = _SLAB
    for _ in range(_REFITS):
        inside = np.abs(heights) <= slab
        center = points[inside].mean(0)
        normal = np.linalg.eigh((points[inside] - center).T @ (points[inside] - center)).eigenvectors[:, 0]
        heights = (points - center) @ normal
        slab = np.clip(_SLAB_DEVIATIONS * np.median(np.abs(heights[inside])), _THINNEST_SLAB, _THICKEST_SLAB)
    up = normal if heights.sum() > 0 else -normal
    return up, float(center @ up), float(slab)


def _carries(points: np.ndarray, heights: np.ndarray, slab: float) -> bool:
    floor, above = np.abs(heights) <= slab, heights > slab
    if floor.mean() < _LEAST_SHARE or (heights < -2 * slab).mean() > _MOST_BELOW or above.sum() < MIN_POINTS:
        return False
    foot = above & (heights <= max(_FOOT * heights.max(), np.sort(heights[above])[MIN_POINTS // 2]))
    spread = points[floor] - points[floor].mean(0)
    axes = np.linalg.eigh(spread.T @ spread).eigenvectors[:, 1:]
    angles = np.arange(_DIRECTIONS) * (2 * np.pi / _DIRECTIONS)
    reach = points @ axes @ np.stack([np.cos(angles), np.sin(angles)])
    return bool((reach[floor].max(0) > reach[foot].max(0) + _MARGIN).mean() >= _LEAST_SURROUND)
