"""What a report shows."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

YAW, PITCH = -0.95, 0.35
"""The starting camera, in radians: it sees a shape's front, which is +x, from one side and from above."""
MAX_NAMED_KEYPOINTS = 30


class View(NamedTuple):
    """One drawing of a shape. Positions lie in the unit ball, with +y up."""

    caption: str
    points: np.ndarray
    colors: np.ndarray
    """`(n, 3)` uint8."""
    keypoints: np.ndarray = np.empty((0, 3))


class Card(NamedTuple):
    """One shape, with its views in a column."""

    title: str
    subtitle: str
    views: list[View]


@dataclass
class Report:
    title: str
    notes: list[str]
    cards: list[Card] = field(default_factory=list)
    legend: dict[str, np.ndarray] = field(default_factory=dict)
    """The colour of each label."""
    keypoint_names: list[str] = field(default_factory=list)


def printable(text: str) -> str:
    """File names may hold control characters, and bytes that are not text."""
    return "".join(character if character.isprintable() else "?" for character in text)
