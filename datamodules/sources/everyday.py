"""ImageNet3D's CAD models (Ma et al. 2024) as `<kind>/<n>.npy`, with +x forward and +y up.

A kind has only a few shapes, so whole kinds are held out: val and test measure kinds that training never saw.
"""

from collections.abc import Iterator
from copy import copy
from pathlib import Path

import numpy as np

from vncore.errors import InputError

from ..shape_set import ShapeSet, joined
from .base import Source, SourceShape
from .categories import canonical_name, select_categories
from .files import find_folder, missing_data, reading
from .splits import Split

MARKER = "*/*.npy"
HELD_OUT: dict[str, Split] = {
    **dict.fromkeys(
        [
            "coffee_maker",
            "fire_extinguisher",
            "forklift",
            "iron",
            "kettle",
            "sewing_machine",
            "shoe",
            "slipper",
            "stapler",
            "teapot",
            "trophy",
            "wheelchair",
        ],
        "val",
    ),
    **dict.fromkeys(
        [
            "cart",
            "fan",
            "hair_dryer",
            "mouse",
            "padlock",
            "piggy_bank",
            "satellite_dish",
            "shopping_cart",
            "sign",
            "tank",
            "toaster",
            "treadmill",
            "vending_machine",
        ],
        "test",
    ),
}
"""None of these kinds is in ShapeNetPart or ModelNet40. Near-synonyms are held out together."""

_SYNONYMS = {
    "aeroplane": "airplane",
    "ax": "axe",
    "desk_lamp": "lamp",
    "diningtable": "table",
    "tub": "bathtub",
    "tvmonitor": "monitor",
    "washer": "washing_machine",
}


class Everyday(Source):
    def __init__(self, root: Path, categories: list[str] | None) -> None:
        self.root = root
        self.files: dict[str, list[Path]] = {}
        for path in sorted(root.glob(MARKER)):
            kind = canonical_name(path.parent.name)
            self.files.setdefault(_SYNONYMS.get(kind, kind), []).append(path)
        self.categories = select_categories(categories, sorted(self.files), root)

    def split_origin(self, split: Split) -> Path:
        return self.root

    def read(self, split: Split) -> Iterator[SourceShape]:
        for kind in self.categories:
            for path in self.files[kind]:
                with reading(path, "an array of points"):
                    points = np.load(path).astype(np.float64)
                yield SourceShape(kind, f"{path.parent.name}-{path.stem}", str(path), points)

    def kinds_in(self, split: Split) -> list[str]:
        return [kind for kind in self.categories if HELD_OUT.get(kind, "train") == split]

    def load(self, split: Split) -> ShapeSet:
        part = copy(self)
        part.categories = self.kinds_in(split)
        if not part.categories:
            raise InputError(f"The everyday shapes are split by kind, and none of those chosen is in {split}")
        return joined([Source.load(part, split)], self.categories)


def open_source(root: Path | None, categories: list[str] | None) -> Everyday:
    if root is None or not (folder := find_folder(root, MARKER)):
        raise missing_data("everyday shapes", root, "<kind>/<n>.npy files", "docs/data.md says how to make them.")
    return Everyday(folder, categories)
