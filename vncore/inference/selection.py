"""Which of a cloud's points a network sees: no far outliers, and the rest evenly spread.

Every choice rests on distances alone, so a moved, scaled, turned or shuffled copy gives the same points.
"""

from bisect import bisect_left, bisect_right

import numpy as np

from vncore.io.shape import MIN_POINTS

CANDIDATES = 16384
"""How many points of a large cloud, or of a mesh's surface, the network's are picked from."""

CORE_SHARE = 0.9
"""The centre is the mean of this inner share of the points, which outliers cannot drag away."""
INLIER_SHARE = 0.95
"""This inner share of the points is always kept."""
EMPTY_SHELL = 1.6
"""Among the rest, a point this many times farther out than the one before it starts the outliers."""
MAX_REACH = 4
"""Without such a shell, they start at this many times the distance that holds the inner share."""

NEIGHBORS = 4
"""A point's gap is the distance to this neighbour."""
STRAY_GAP = 4
"""A gap of this many times the median one marks a stray point, or a thinly scanned surface."""
PATCH_NEIGHBORS = 8
SURFACE_SAMPLE = 2048
NOISE_DIMENSION = 2.8
"""Neighbours multiply with about this power of the distance in scattered noise, and with 2 to 2.3 on a shape."""
DIMENSION_MARGIN = 4
"""Over the root of the number of points: how far below `NOISE_DIMENSION` chance seldom takes the estimate."""
CROWDED_GAP = 1 / 3
"""Random sampling leaves one point in a thousand with less than this share of the usual gap."""
CROWDED_SHARE = 0.1
LOPSIDED_RADIUS = 0.2
"""A small cloud is checked for crowding if half of it lies within this share of its radius."""


def select_points(points: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` rows. A small cloud keeps its order, and loses only outliers unless it is lopsided."""
    candidates = _candidates(points, CANDIDATES)
    if len(candidates) < MIN_POINTS:
        return candidates
    core, bulk, reach = _enclosing_ball(points[candidates])
    distances = _lengths(points - core)
    is_inside = distances <= reach
    if (rest := _thin_rest(points, distances, bulk, reach)) is not None:
        is_inside |= rest
        candidates = np.flatnonzero(is_inside)[_candidates(points[is_inside], CANDIDATES, by_distance=True)]
    candidates = candidates[is_inside[candidates]]
    if len(points) > count:
        return candidates[_spread_evenly(points[candidates], count)[0]]
    if np.median(distances[candidates]) < LOPSIDED_RADIUS * distances[candidates].max():
        rows, was_crowded = _spread_evenly(points[candidates], count)
        if was_crowded:
            return np.sort(candidates[rows])
    return np.flatnonzero(is_inside)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("nx,nx->n", vectors, vectors))


def _candidates(points: np.ndarray, count: int, by_distance: bool = False) -> np.ndarray:
    """Rows of up to `count` distinct points, taken at even steps from the innermost to the outermost.

    With `by_distance`, half of the steps are even in distance, which gives thin outer parts their share.
    """
    distances = _lengths(points - points.mean(0))
    order = np.argsort(distances)
    # Repeats of one point, such as a depth camera's (0, 0, 0), lie together in that order and count once.
    ties = np.flatnonzero(np.diff(distances[order]) == 0)
    order = np.delete(order, 1 + ties[(points[order[ties]] == points[order[ties + 1]]).all(1)])
    if len(order) <= count:
        return order
    places = np.linspace(0, len(order) - 1, count // 2 if by_distance else count).round().astype(np.int64)
    if by_distance:
        steps = np.linspace(distances[order[0]], distances[order[-1]], count // 2, endpoint=False)
        places = np.union1d(places, np.searchsorted(distances[order], steps))
    return order[places]


def _enclosing_ball(points: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The centre, the radius that holds the inner share, and one that ends halfway through the first empty shell."""
    center, core_count = points.mean(0), int(CORE_SHARE * len(points))
    for _ in range(2):
        center = points[np.argpartition(_lengths(points - center), core_count)[:core_count]].mean(0)
    outer = np.sort(_lengths(points - center))[int(INLIER_SHARE * len(points)) - 1 :]
    before_shells = outer[:-1][outer[1:] > EMPTY_SHELL * outer[:-1]]
    return center, outer[0], ((1 + EMPTY_SHELL) / 2 * before_shells).min(initial=MAX_REACH * outer[0])


def _thin_rest(points: np.ndarray, distances: np.ndarray, bulk: float, reach: float) -> np.ndarray | None:
    """Where nearly all points crowd on one part, the rest of the shape: a surface that continues past `reach`."""
    if np.count_nonzero(distances > reach) < MIN_POINTS:
        return None
    beyond = np.flatnonzero(distances > min(reach, EMPTY_SHELL * bulk))  # The rim of a ball of noise would look flat.
    if len(beyond := beyond[_candidates(points[beyond], SURFACE_SAMPLE)]) < MIN_POINTS:
        return None
    center, _, radius = _enclosing_ball(points[beyond])
    beyond = beyond[_lengths(points[beyond] - center) <= radius]
    gap, outside = _surface_gap(points[beyond]), distances[beyond][distances[beyond] > reach]
    if gap is None or outside.min(initial=np.inf) - reach > STRAY_GAP * gap:
        return None
    return _lengths(points - center) <= radius


def _neighbor_distances(points: np.ndarray, count: int) -> np.ndarray:
    from scipy.spatial import KDTree  # Slow to import, and a clean shape seldom needs it.

    return KDTree(points).query(points, count + 1)[0][:, 1:]


def _surface_gap(points: np.ndarray) -> float | None:
    """The median gap of points that lie on surfaces. None for points that are scattered through space."""
    if len(points) < MIN_POINTS:
        return None
    distances = _neighbor_distances(points, PATCH_NEIGHBORS)
    dimension = 1 / np.log(distances[:, -1:] / distances[:, :-1]).mean()  # Levina and Bickel's estimate.
    is_surface = dimension < NOISE_DIMENSION - DIMENSION_MARGIN / np.sqrt(len(points))
    return float(np.median(distances[:, NEIGHBORS - 1])) if is_surface else None


def _spread_evenly(points: np.ndarray, count: int) -> tuple[np.ndarray, bool]:
    """Rows that cover the shape evenly, without strays, and whether a crowded part had to be thinned for that."""
    centered = points - points.mean(0)
    rows, spacings = _farthest_points(centered, count)
    if len(rows) < MIN_POINTS or _all_have_neighbors(centered[rows], spacings[-1] / CROWDED_GAP):
        return rows, False
    # Farthest-point sampling seeks out every stray point, and its even spacing makes them easy to tell.
    gaps = _neighbor_distances(centered[rows], NEIGHBORS)[:, -1]
    is_kept = gaps <= STRAY_GAP * np.median(gaps)
    usual = np.quantile(gaps[is_kept], 0.75)
    if (thin_gap := _surface_gap(centered[rows[~is_kept]])) is not None:
        usual, is_kept = thin_gap, gaps <= STRAY_GAP * thin_gap
    # Once the thin parts have no points left, all further picks go to the dense one.
    is_spaced = is_kept & (spacings >= CROWDED_GAP * usual)
    is_crowded = np.mean(gaps < CROWDED_GAP * usual) > CROWDED_SHARE and is_spaced.sum() >= MIN_POINTS
    return rows[is_spaced if is_crowded else is_kept], bool(is_crowded)


def _distance_factors(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`(N, 5)` and `(5, N)`, whose product holds the squared distances."""
    squares, ones = _lengths(points) ** 2, np.ones(len(points))
    return np.column_stack([points, ones, squares]), np.vstack([-2 * points.T, squares, ones])


def _all_have_neighbors(points: np.ndarray, radius: float) -> bool:
    rows, columns = _distance_factors(points)
    blocks = np.array_split(rows, max(len(rows) // MIN_POINTS, 1))  # Small enough for the cache.
    return all(((block @ columns <= radius**2).sum(1, dtype=np.uint16) > NEIGHBORS).all() for block in blocks)


def _farthest_points(centered: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows picked from the last on, each as far as can be from those before it; and those distances."""
    # A pick changes the gaps only within its own gap of it. Sorted along the longest axis, that is a short slice.
    heights = centered @ np.linalg.eigh(centered.T @ centered)[1][:, -1]
    order = np.argsort(heights)
    queries, columns = _distance_factors(centered[order])
    levels, squares = heights[order].tolist(), np.full(len(centered), np.inf)
    pick, picks, spacings = int(order.argmax()), [], []
    for _ in range(min(count, len(centered))):
        spacing = max(squares.item(pick), 0.0) ** 0.5
        near = slice(bisect_left(levels, levels[pick] - spacing), bisect_right(levels, levels[pick] + spacing))
        np.minimum(squares[near], queries[pick] @ columns[:, near], out=squares[near])
        squares[pick] = -np.inf
        picks.append(pick)
        spacings.append(spacing)
        pick = int(squares.argmax())
    return order[picks], np.array(spacings)
