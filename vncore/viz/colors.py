"""Colours, as `(..., 3)` uint8."""

import colorsys

import numpy as np

GREY = np.array([150, 150, 150], np.uint8)
OKABE_ITO = [(0, 114, 178), (230, 159, 0), (0, 158, 115), (204, 121, 167), (86, 180, 233), (213, 94, 0), (240, 228, 66)]
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""
DOUBTFUL, UNSURE, SURE = (215, 48, 39), (250, 200, 90), (33, 102, 172)


def position_colors(positions: np.ndarray, cloud: np.ndarray) -> np.ndarray:
    """Red, green and blue from x, y and z within the bounds of `cloud`. NaN is grey."""
    low, high = np.percentile(cloud, [2, 98], axis=0)
    extents = np.maximum(high - low, (high - low).max() / 5)
    shares = ((positions - (low + high) / 2) / extents + 0.5).clip(0, 1)
    return np.where(np.isnan(shares), GREY, 25 + 215 * shares).astype(np.uint8)


def confidence_colors(confidence: np.ndarray) -> np.ndarray:
    channels = [np.interp(confidence, [0, 0.5, 1], stops) for stops in zip(DOUBTFUL, UNSURE, SURE, strict=True)]
    return np.column_stack(channels).astype(np.uint8)


def label_colors(labels: np.ndarray, names: np.ndarray) -> np.ndarray:
    """One colour for each of the sorted `names`. Any other label is grey."""
    golden_hues = (colorsys.hsv_to_rgb(0.618 * number % 1, 0.7, 200) for number in range(len(OKABE_ITO), len(names)))
    palette = np.array([*OKABE_ITO, *golden_hues], np.uint8)
    numbers = np.searchsorted(names, labels).clip(max=len(names) - 1)
    return np.where((names[numbers] == labels)[:, None], palette[numbers], GREY)
