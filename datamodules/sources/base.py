"""What every reader shares: it yields shapes as stored, and `Source.load` turns them into a `ShapeSet`."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from vncore.errors import InputError
from vncore.unit_ball import unit_ball

from ..shape_set import POINT_COUNT, ShapeSet
from .splits import Split


@dataclass(frozen=True)
class SourceShape:
    """One cloud of any size and scale."""

    category: str
    name: str
    """Unique within the category."""
    origin: str
    """Where it was read from, for error messages."""
    points: np.ndarray
    parts: np.ndarray | None = None
    keypoints: dict[int, int] = field(default_factory=dict)
    """Semantic id -> row of `points`."""

    @property
    def id(self) -> str:
        return f"{self.category}/{self.name}"


class Source(ABC):
    """The chosen categories of one data set."""

    categories: list[str]
    part_counts: list[int] | None = None
    keypoint_count: int = 0

    def prepare(self) -> None:  # noqa: B027
        """Build whatever `read` would otherwise build on first use."""

    @abstractmethod
    def read(self, split: Split) -> Iterator[SourceShape]:
        """Yield the split's shapes of `categories`."""

    @abstractmethod
    def split_origin(self, split: Split) -> object:
        """Return the file or folder that decides which shapes the split holds."""

    def load(self, split: Split) -> ShapeSet:
        shapes = [standardize(shape) for shape in self.read(split)]
        shapes.sort(key=lambda shape: self.categories.index(shape.category))
        present = {shape.category for shape in shapes}
        if absent := [name for name in self.categories if name not in present]:
            raise InputError(f"The {split} split in {self.split_origin(split)} has no shapes of {', '.join(absent)}")
        has_parts = any(shape.parts is not None for shape in shapes)
        has_keypoints = any(shape.keypoints for shape in shapes)
        return ShapeSet(
            points=np.stack([shape.points for shape in shapes]),
            ids=[shape.id for shape in shapes],
            category=np.array([self.categories.index(shape.category) for shape in shapes], dtype=np.int64),
            category_names=self.categories,
            parts=_stack_parts(shapes) if has_parts else None,
            part_counts=self.part_counts if has_parts else None,
            keypoints=_stack_keypoints(shapes, self.keypoint_count) if has_keypoints else None,
        )


def _stack_parts(shapes: list[SourceShape]) -> np.ndarray:
    unlabelled = np.full(POINT_COUNT, -1)
    return np.array([unlabelled if shape.parts is None else shape.parts for shape in shapes], dtype=np.int64)


def _stack_keypoints(shapes: list[SourceShape], count: int) -> np.ndarray:
    return np.array([[shape.keypoints.get(key, -1) for key in range(count)] for shape in shapes], dtype=np.int64)


def stable_seed(text: str) -> int:
    """Return a hash that, unlike `hash`, is the same in every process."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])


def standardize(shape: SourceShape) -> SourceShape:
    """Resample to `POINT_COUNT` shuffled points that include the keypoints, centre, and scale to the unit ball."""
    check_shape(shape)
    rows = _sample_rows(shape)
    points = shape.points[rows].astype(np.float64)
    if (points == points[0]).all():
        raise InputError(f"{shape.origin}: all points are the same")
    return replace(
        shape,
        points=unit_ball(points)[0].astype(np.float32),
        parts=None if shape.parts is None else shape.parts[rows],
        keypoints={semantic_id: int(np.argmax(rows == row)) for semantic_id, row in shape.keypoints.items()},
    )


def check_shape(shape: SourceShape) -> SourceShape:
    count = len(shape.points)
    if shape.points.shape != (count, 3) or not count:
        raise InputError(f"{shape.origin}: expected points of shape (N, 3), found {shape.points.shape}")
    if not np.isfinite(shape.points).all():
        raise InputError(f"{shape.origin}: some points are NaN or infinite")
    if shape.parts is not None and shape.parts.shape != (count,):
        raise InputError(f"{shape.origin}: {shape.parts.size} part labels for {count} points")
    for semantic_id, row in shape.keypoints.items():
        if not 0 <= row < count:
            raise InputError(f"{shape.origin}: keypoint {semantic_id} is at row {row}, but there are {count} points")
    return shape


def _sample_rows(shape: SourceShape) -> np.ndarray:
    rng = np.random.default_rng(stable_seed(shape.id))
    order = rng.permutation(len(shape.points))
    keypoints_first = order[np.argsort(~np.isin(order, list(shape.keypoints.values())), kind="stable")]
    # `resize` cuts a long cloud and cycles through a short one, so no point repeats before all are used.
    return rng.permutation(np.resize(keypoints_first, POINT_COUNT))
