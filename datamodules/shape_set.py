"""One split of a data set, in memory."""

from dataclasses import dataclass

import numpy as np

POINT_COUNT = 2048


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

    def __len__(self) -> int:
        return len(self.ids)
