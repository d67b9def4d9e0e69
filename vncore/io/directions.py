"""Telling directions from colours by their values."""

import numpy as np

UNIT_TOLERANCE = 0.02
"""Normals written with two decimals are this close to length 1."""
UNIT_SHARE = 0.95
PALETTE_SIZE = 16
"""A few colours may have length 1 by chance, but not more than this many."""


def are_unit(vectors: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        lengths = np.linalg.norm(vectors, axis=1)
    is_unit = np.abs(lengths[lengths > 0] - 1) < UNIT_TOLERANCE
    return bool(is_unit.any() and is_unit.mean() > UNIT_SHARE)


def are_directions(vectors: np.ndarray) -> bool:
    """Unit vectors that cannot be colours or one-hot labels."""
    return are_unit(vectors) and bool((vectors < 0).any() or len(np.unique(vectors, axis=0)) > PALETTE_SIZE)
