"""One split of a data set, in memory."""

from dataclasses import dataclass

import numpy as np

POINT_COUNT = 2048
SOURCE_SEPARATOR = ":"
"""Between the source and the kind, in the categories of a mix of data sets."""


@dataclass(frozen=True)
class ShapeSet:
    """n shapes of `POINT_COUNT` points in random order, each centred on its mean and scaled to the unit ball.

    Shapes keep their stored pose, turned so that +x is forward and +y is up where the data set's axes are known.
    """

    points: np.ndarray
    """`(n, POINT_COUNT, 3)` float32."""
    ids: list[str]
    """Unique within the split, and the same whichever other categories are loaded."""
    category: np.ndarray
    """`(n,)` int64, into `category_names`."""
    category_names: list[str]
    """The categories asked for, in that order; the same list for every split."""
    parts: np.ndarray | None = None
    """`(n, POINT_COUNT)` int64, numbered from 0 within the category, alike in every split; -1 where unlabelled."""
    part_counts: list[int] | None = None
    """How many parts each category has."""
    keypoints: np.ndarray | None = None
    """`(n, K)` int64: column k is the row of the keypoint with semantic id k, or -1 where the shape lacks it."""
    headless: frozenset[str] = frozenset()
    """The categories of which only up is known: their shapes face any way."""

    def __len__(self) -> int:
        return len(self.ids)


def kind_of(category: str) -> str:
    return category.rpartition(SOURCE_SEPARATOR)[2]


def source_of(category: str) -> str:
    return category.rpartition(SOURCE_SEPARATOR)[0]


def joined(sets: list[ShapeSet], category_names: list[str]) -> ShapeSet:
    """The shapes of sets without keypoints, numbered by a list that holds all their categories."""
    numbers = [np.array([category_names.index(name) for name in shapes.category_names]) for shapes in sets]
    part_counts = {
        name: count
        for shapes in sets
        for name, count in zip(shapes.category_names, shapes.part_counts or (), strict=False)
    }
    parts = [np.broadcast_to(-1, shapes.points.shape[:2]) if shapes.parts is None else shapes.parts for shapes in sets]
    return ShapeSet(
        points=np.concatenate([shapes.points for shapes in sets]),
        ids=[name for shapes in sets for name in shapes.ids],
        category=np.concatenate([own[shapes.category] for own, shapes in zip(numbers, sets, strict=True)]),
        category_names=category_names,
        parts=np.concatenate(parts) if part_counts else None,
        part_counts=[part_counts.get(name, 0) for name in category_names] if part_counts else None,
        headless=frozenset().union(*(shapes.headless for shapes in sets)),
    )
