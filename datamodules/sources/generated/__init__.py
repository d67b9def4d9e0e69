"""Airplanes, chairs, cars and tables with parts and keypoints, made on the spot from a seed."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vncore.errors import InputError

from ...shape_set import POINT_COUNT
from ..base import Source, SourceShape, stable_seed
from ..categories import PART_COUNTS, select_categories
from ..splits import Split
from .designs import DESIGNS, KEYPOINT_COUNT
from .sketch import Sketch

SHAPE_COUNTS: dict[Split, int] = {"train": 256, "val": 16, "test": 24}


def generate_shape(category: str, name: str, point_count: int = POINT_COUNT) -> SourceShape:
    """Return the shape that `name` seeds: +x forward, +y up, mirror-symmetric in z, with ShapeNetPart's parts."""
    rng = np.random.default_rng(stable_seed(f"generated {category} {name}"))
    sketch = Sketch()
    DESIGNS[category](sketch, rng)
    return SourceShape(category, name, f"generated {category} {name}", *sketch.sample(point_count, rng))


class Generated(Source):
    keypoint_count = KEYPOINT_COUNT

    def __init__(self, categories: list[str] | None) -> None:
        self.categories = select_categories(categories, DESIGNS, "the generated shapes")
        self.part_counts = [PART_COUNTS[name] for name in self.categories]

    def split_origin(self, split: Split) -> str:
        return "the generated shapes"

    def read(self, split: Split) -> Iterator[SourceShape]:
        for category in self.categories:
            for index in range(SHAPE_COUNTS[split]):
                yield generate_shape(category, f"{split}-{index}")


def open_source(root: Path | None, categories: list[str] | None) -> Source:
    if root is not None:
        raise InputError(f"The generated shapes read no folder: to use {root}, name its format with --data.dataset")
    return Generated(categories)
