"""The one view that every picture takes, and that the page starts with."""

import numpy as np

YAW, PITCH = -0.95, 0.35
"""In radians. The camera sees a shape's front, which is +x, from one side and from above, with +y up."""
FILL = 0.45
"""The radius of the unit ball, as a share of the picture's width."""
FAR_SHADE = 0.7
"""How bright the back of the unit ball is, beside the front. Shade is what makes dots read as a solid."""


def seen(points: np.ndarray) -> np.ndarray:
    """`(n, 3)` positions as the camera sees them: right, up, and toward it."""
    x, y, z = points.T
    toward = np.cos(YAW) * z - np.sin(YAW) * x
    up, depth = np.cos(PITCH) * y - np.sin(PITCH) * toward, np.sin(PITCH) * y + np.cos(PITCH) * toward
    return np.column_stack([np.cos(YAW) * x + np.sin(YAW) * z, up, depth])


def shaded(colors: np.ndarray, depths: np.ndarray) -> np.ndarray:
    return (colors * np.interp(depths, [-1, 1], [FAR_SHADE, 1])[:, None]).astype(np.uint8)
