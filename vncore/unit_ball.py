"""The frame in which networks see a cloud. It needs no torch, so that files can be prepared without it."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor

SMALLEST_RADIUS = 1e-30
"""Keeps a cloud of one repeated point finite."""


def unit_ball[Points: (np.ndarray, "Tensor")](points: Points) -> tuple[Points, Points, Points]:
    """`(..., N, 3)` centred on the mean, with the farthest point at distance 1; then that mean and that distance.

    The last two have shapes `(..., 1, 3)` and `(..., 1, 1)`.
    """
    center = points.mean(-2)[..., None, :]
    centered = points - center
    squares = (centered * centered).sum(-1)
    radius = (squares.max(-1) if isinstance(squares, np.ndarray) else squares.amax(-1))[..., None, None] ** 0.5
    return centered / radius.clip(SMALLEST_RADIUS), center, radius
