"""Colours, as `(..., 3)` uint8."""

import colorsys

import numpy as np

GREY = np.array([150, 150, 150], np.uint8)
OKABE_ITO = [(0, 114, 178), (230, 159, 0), (0, 158, 115), (204, 121, 167), (86, 180, 233), (213, 94, 0), (240, 228, 66)]
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""
GOLDEN_HUE_STEP, HUE_SATURATION, HUE_BRIGHTNESS = 0.618, 0.7, 200
"""For further labels. Steps by the golden ratio keep any number of hues apart."""
CONFIDENCE_STOPS = [(215, 48, 39), (250, 200, 90), (33, 102, 172)]
"""At 0, a half and 1."""
ARROWS = {"forward": (200, 40, 40), "up": (20, 130, 60)}
"""Along +x and +y, in the colours that 3D programs give to those axes."""
DARKEST, BRIGHTEST = 25, 240
BOUNDS_PERCENTILES = [2, 98]
MIN_EXTENT_SHARE = 0.2
"""Of the longest side. The noise across a flat shape would otherwise span a whole channel."""


def position_colors(positions: np.ndarray, cloud: np.ndarray) -> np.ndarray:
    """Red, green and blue from x, y and z within the bounds of `cloud`. NaN is grey."""
    low, high = np.percentile(cloud, BOUNDS_PERCENTILES, axis=0)
    extents = np.maximum(high - low, (high - low).max() * MIN_EXTENT_SHARE)
    shares = ((positions - (low + high) / 2) / extents + 0.5).clip(0, 1)
    return np.where(np.isnan(shares), GREY, DARKEST + (BRIGHTEST - DARKEST) * shares).astype(np.uint8)


def confidence_colors(confidence: np.ndarray) -> np.ndarray:
    channels = [np.interp(confidence, [0, 0.5, 1], stops) for stops in zip(*CONFIDENCE_STOPS, strict=True)]
    return np.column_stack(channels).astype(np.uint8)


def palette(count: int) -> np.ndarray:
    """At least `count` colours that can be told apart."""
    hues = (GOLDEN_HUE_STEP * number % 1 for number in range(len(OKABE_ITO), count))
    return np.array([*OKABE_ITO, *(colorsys.hsv_to_rgb(hue, HUE_SATURATION, HUE_BRIGHTNESS) for hue in hues)], np.uint8)


def label_colors(labels: np.ndarray, names: np.ndarray) -> np.ndarray:
    """One colour for each of the sorted `names`. Any other label is grey."""
    numbers = np.searchsorted(names, labels).clip(max=len(names) - 1)
    return np.where((names[numbers] == labels)[:, None], palette(len(names))[numbers], GREY)
