"""What a report shows."""

import base64
import json
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

POSITION_STEPS = 127
"""A drawn coordinate is one signed byte: a quarter of the gap between a network's points, at most."""
MAX_NAMED_KEYPOINTS = 12
"""More names than this would hide the shape."""
CONFIDENCE = "confidence"
"""The caption of colours that come from `confidence_colors`. The page shows their scale."""


class Marks(NamedTuple):
    """Keypoints. The page pairs those of two drawings by name."""

    names: Sequence[str] = ()
    points: np.ndarray = np.empty((0, 3))
    confidence: np.ndarray | None = None
    """`(K,)`; None for keypoints that were given."""


class Drawing(NamedTuple):
    """One shape, ready to be drawn as it was given or in a pose."""

    points: np.ndarray
    """`(n, 3)` in the unit ball, along the file's own axes."""
    rotations: np.ndarray
    """`(K, 3, 3)`. The shape is drawn as `points @ rotations[0].T`; any others are runners-up."""
    colors: Mapping[str, np.ndarray]
    """`(n, 3)` uint8, by caption. The first is shown at the start."""
    probabilities: Sequence[float] = ()
    """One for each of `rotations`, where a person may choose among them."""
    keypoints: Marks = Marks()

    def as_text(self) -> str:
        """Compact JSON, as the record keeps it and the page reads it."""
        names, positions, confidence = self.keypoints
        return script_json(
            {
                "points": _pack((self.points.clip(-1, 1) * POSITION_STEPS).round().astype(np.int8)),
                "rotations": self.rotations.tolist(),
                "colors": {caption: _pack(colors.astype(np.uint8)) for caption, colors in self.colors.items()},
                "probabilities": list(map(float, self.probabilities)),
                "keypoints": {
                    "names": list(map(str, names)),
                    "points": np.nan_to_num(positions).astype(float).round(3).tolist(),
                    "confidence": None if confidence is None else confidence.astype(float).round(2).tolist(),
                },
            }
        )

    @staticmethod
    def from_text(text: str) -> "Drawing":
        data = json.loads(text)
        names, positions, confidence = data["keypoints"].values()
        return Drawing(
            _unpack(data["points"], np.int8) / POSITION_STEPS,
            np.array(data["rotations"]),
            {caption: _unpack(colors, np.uint8) for caption, colors in data["colors"].items()},
            data["probabilities"],
            Marks(names, np.reshape(positions, (-1, 3)), None if confidence is None else np.array(confidence)),
        )


class Card(NamedTuple):
    """How a command presents one result."""

    drawing: Drawing
    confidence: float
    """From 0 to 1. The least sure come first."""
    doubtful: bool
    caption: str = ""
    sources: Sequence[str] = ()
    """The keys in `Report.sources` of those that it follows, the closest first."""

    def as_data(self) -> dict[str, Any]:
        """All but the drawing."""
        values = (float(self.confidence), bool(self.doubtful), self.caption, list(self.sources))
        return dict(zip(self._fields[1:], values, strict=True))


@dataclass
class Report:
    """What all results of a folder share."""

    title: str
    notes: Sequence[str] = ()
    sources: Mapping[str, Drawing] = field(default_factory=dict)
    """By name: the shapes that results are compared with."""
    legend: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The colour of each label."""
    up: str | None = None
    """The name of the up axis, if results are poses. They then get arrows, and a person may choose among them."""
    frame: np.ndarray = field(default_factory=lambda: np.eye(3))
    """Its columns are forward, up and sideways, in the coordinates that the drawings' rotations lead to."""

    @cached_property
    def source_texts(self) -> list[str]:
        return [drawing.as_text() for drawing in self.sources.values()]


class State(StrEnum):
    """In the order in which a person should see them."""

    FAILED = "failed"
    DOUBTFUL = "doubtful"
    DONE = "done"
    NOT_REACHED = "not reached"


class Row(NamedTuple):
    """One file in the page's list."""

    name: str
    state: State
    confidence: float | None = None
    caption: str = ""
    notes: Sequence[str] = ()
    sources: Sequence[str] = ()
    digest: str | None = None
    """Of the input, if the row has a drawing. A saved choice holds for that content only."""
    choice: Any = None
    """The rotation that a person has chosen, if one has."""


DrawingTexts = Callable[[str], str]
"""From a row's name to its `Drawing.as_text()`."""


def in_review_order(rows: Sequence[Row]) -> list[Row]:
    """Failed files first, then the least sure. What a person has chosen counts as sure."""
    ranks = {state: rank for rank, state in enumerate(State)}
    return sorted(
        rows, key=lambda row: (ranks[row.state], bool(row.choice), row.confidence is None, row.confidence or 0)
    )


def script_json(content: object) -> str:
    """ASCII JSON that cannot close the script element that holds it."""
    return json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")


def printable(text: str, encoding: str | None = None) -> str:
    """For a terminal: control characters, and bytes of a file name that are not text, are spelled out."""
    text = "".join(ascii(letter)[1:-1] if unicodedata.category(letter) == "Cc" else letter for letter in text)
    return text.encode(encoding or "utf-8", "backslashreplace").decode(encoding or "utf-8")


def _pack(values: np.ndarray) -> str:
    return base64.b64encode(values.tobytes()).decode()


def _unpack(text: str, dtype: type) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text), dtype).reshape(-1, 3)
