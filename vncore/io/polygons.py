"""From polygons and strips to triangles that cover exactly the same area."""

import numpy as np

from vncore.errors import InputError
from vncore.io.limits import MAX_CONCAVE_CORNERS, check_counts
from vncore.io.shape import Shape

FLAT = 1e-12
"""A triangle with less than this share of its polygon's area has no side."""


def runs(starts: np.ndarray, sizes: np.ndarray, step: int = 1) -> np.ndarray:
    """`sizes[i]` numbers from each `starts[i]` on, `step` apart, all in one array."""
    return np.repeat(starts - step * (np.cumsum(sizes) - sizes), sizes) + step * np.arange(sizes.sum())


def strip_triangles(strips: np.ndarray) -> np.ndarray:
    """`(T, 3)`, from strips that -1 separates. Triangles that repeat a vertex only join strips, and are left out."""
    places = np.arange(len(strips))
    is_odd = (places - np.maximum.accumulate(np.where(strips < 0, places + 1, 0)))[:-2] % 2 == 1
    triangles = np.column_stack([strips[:-2], strips[1:-1], strips[2:]])
    triangles[is_odd] = triangles[is_odd][:, [1, 0, 2]]
    return triangles[((triangles >= 0) & (triangles != np.roll(triangles, 1, axis=1))).all(1)]


def polygon_mesh(points: np.ndarray, corners: np.ndarray, sizes: np.ndarray) -> Shape:
    """The mesh whose faces take `sizes[f]` vertex rows each, in turn, from the flat array `corners`.

    A face with fewer than three corners keeps its number, as a triangle without area.
    """
    if not len(corners):
        return Shape(points)
    if not (corners.min() >= 0 and corners.max() < len(points)):
        raise InputError(f"a face uses a vertex that is not among its {len(points):,}")
    corners, sizes = corners.astype(np.int64), sizes.astype(np.int64)
    counts = np.maximum(sizes - 2, 1)
    check_counts(len(points), int(counts.sum()))
    if (sizes == 3).all():
        return Shape(points, corners.reshape(-1, 3))
    starts, faces = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), counts)
    second, last = runs(starts + 1, counts), (starts + sizes - 1)[faces]
    triangles = corners[np.minimum(np.column_stack([starts[faces], second, second + 1]), last[:, None])]

    first_triangles = np.cumsum(counts) - counts
    with np.errstate(invalid="ignore", over="ignore"):
        normals, is_concave = _check_fans(points, triangles, faces, first_triangles)
    if sizes[is_concave].max(initial=0) > MAX_CONCAVE_CORNERS:
        raise InputError(f"has a concave face with more than {MAX_CONCAVE_CORNERS:,} corners, which is the limit")
    widths = 2 ** np.ceil(np.log2(np.maximum(sizes, 1))).astype(np.int64)
    for width in np.unique(widths[is_concave]):  # Faces of similar size are cut together.
        group = np.flatnonzero(is_concave & (widths == width))
        rings = corners[starts[group, None] + np.minimum(np.arange(width), sizes[group, None] - 1)]
        ears = _clip_ears(_flatten(points[rings], normals[group]), sizes[group])
        owners = np.repeat(np.arange(len(group)), counts[group])
        triangles[runs(first_triangles[group], counts[group])] = rings[owners[:, None], ears]
    return Shape(points, triangles, faces)


def _check_fans(
    points: np.ndarray, triangles: np.ndarray, faces: np.ndarray, first_triangles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each face's normal, twice as long as its area, and whether a triangle of its fan lies the wrong way round."""
    first, second, third = (points[corner] for corner in triangles.T)
    crosses = np.cross(second - first, third - first)
    normals = np.add.reduceat(crosses, first_triangles)
    is_flipped = np.einsum("tx,tx->t", crosses + FLAT * normals[faces], normals[faces]) < 0
    return normals, np.logical_or.reduceat(is_flipped, first_triangles)


def _flatten(rings: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """`(P, n)` complex: the corners in each polygon's plane, anticlockwise and scaled to an area of a half."""
    areas = np.linalg.norm(normals, axis=1, keepdims=True)
    right = np.cross(normals, np.eye(3)[np.abs(normals).argmin(1)])
    right /= np.linalg.norm(right, axis=1, keepdims=True)
    plane = right + 1j * np.cross(normals / areas, right)
    return np.einsum("pnx,px->pn", rings - rings[:, :1], plane) / np.sqrt(areas)


def _leftness(start: np.ndarray, end: np.ndarray, points: np.ndarray) -> np.ndarray:
    return ((end - start).conj() * (points - start)).imag


def _clip_ears(rings: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """`(T, 3)` places in their rings: the `sizes - 2` triangles of each polygon in turn.

    Every polygon walks round its ring, and cuts off each convex corner whose triangle holds no other corner.
    """
    places = np.arange(rings.shape[1])
    following, preceding = (places + 1) % sizes[:, None], (places - 1) % sizes[:, None]
    is_left, remaining = places < sizes[:, None], sizes.copy()
    cursor, misses = np.zeros_like(sizes), np.zeros_like(sizes)
    ears, ends = np.empty(((sizes - 2).sum(), 3), np.int64), np.cumsum(sizes - 2)
    while len(active := np.flatnonzero(remaining > 2)):
        tip = cursor[active]
        before, after = preceding[active, tip], following[active, tip]
        ring = rings[active]
        a, b, c = (rings[active, corner][:, None] for corner in (before, tip, after))
        is_inside = np.minimum(np.minimum(_leftness(a, b, ring), _leftness(b, c, ring)), _leftness(c, a, ring)) >= -FLAT
        # The bridge to a hole passes through its two ends twice.
        is_inside &= is_left[active] & (ring != a) & (ring != b) & (ring != c)
        area = _leftness(a, b, c)[:, 0]
        is_stuck = misses[active] > remaining[active]  # Only a polygon that crosses itself has no ear.
        is_ear = (np.abs(area) <= FLAT) | ((area > 0) & ~is_inside.any(1)) | is_stuck
        cursor[active] = np.where(is_ear, before, after)
        misses[active] = np.where(is_ear & ~is_stuck, 0, misses[active] + 1)

        cut, before, tip, after = active[is_ear], before[is_ear], tip[is_ear], after[is_ear]
        ears[ends[cut] - (remaining[cut] - 2)] = np.column_stack([before, tip, after])
        following[cut, before], preceding[cut, after], is_left[cut, tip] = after, before, False
        remaining[cut] -= 1
    return ears
