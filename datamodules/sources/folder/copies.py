"""Files that hold the same shape, under whatever name, format, pose, unit or order of rows."""

from collections.abc import Sequence

import numpy as np

from vncore.io import Shape
from vncore.io.shape import has_reading
from vncore.unit_ball import unit_ball

QUANTILES = np.linspace(0, 1, 17)
SAME_SHAPE = 2e-4
"""How far, in the unit ball, rounding may have moved any figure of a copy's fingerprint."""


def fingerprint(shape: Shape) -> np.ndarray:
    """The number of points or triangles, the spread along the principal axes, and quantiles of the radii."""
    points = shape.points if shape.triangles is None else shape.points[shape.triangles].mean(1)
    if len(points := points[has_reading(points)]) < len(QUANTILES):
        points = shape.points[has_reading(shape.points)]
    points = unit_ball(points)[0]
    spreads = np.sqrt(np.abs(np.linalg.eigvalsh(points.T @ points / len(points))))
    return np.concatenate([[len(points)], spreads, np.quantile(np.linalg.norm(points, axis=1), QUANTILES)])


def first_copies(fingerprints: Sequence[np.ndarray]) -> list[int]:
    """For each shape, the place of the first that equals it, which is its own place unless it is a copy."""
    if not fingerprints:
        return []
    from scipy.spatial import KDTree  # Slow to import.

    return [min(places) for places in KDTree(fingerprints).query_ball_point(fingerprints, SAME_SHAPE, p=np.inf)]
