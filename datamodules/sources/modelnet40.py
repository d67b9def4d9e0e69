"""ModelNet40 (Wu et al. 2015) as `modelnet40_ply_hdf5_2048`. +y is up, and the shapes face any way."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np

from vncore.errors import InputError

from ..shape_set import ShapeSet
from .base import Source, SourceShape
from .categories import canonical_name, select_categories
from .files import find_folder, missing_data, open_hdf5, read_lines
from .splits import Split

MARKER = "shape_names.txt"
_VAL_STRIDE = 16
"""There is no official val split: it is every sixteenth training shape of each kind."""


class ModelNet40(Source):
    def __init__(self, root: Path, categories: list[str] | None) -> None:
        self.root = root
        self.names = [canonical_name(name) for name in read_lines(root / MARKER, "a list of kinds")]
        self.categories = select_categories(categories, self.names, root)

    def split_origin(self, split: Split) -> Path:
        return self.root / ("test_files.txt" if split == "test" else "train_files.txt")

    def read(self, split: Split) -> Iterator[SourceShape]:
        counts: Counter[str] = Counter()
        # The published lists name the files under a folder of their maker's.
        for name in dict.fromkeys(
            PureWindowsPath(line).name for line in read_lines(self.split_origin(split), "a list")
        ):
            path = self.root / name
            with open_hdf5(path, "a ModelNet40 HDF5 file") as file:
                points, kinds = file["data"][:], np.array(self.names)[file["label"][:].ravel()].tolist()
            if len(points) != len(kinds):
                raise InputError(f"{path}: data and label hold different numbers of shapes")
            for row, kind in enumerate(kinds):
                counts[kind] += 1
                home = "test" if split == "test" else "val" if counts[kind] % _VAL_STRIDE == 2 else "train"
                if home == split and kind in self.categories:
                    yield SourceShape(kind, f"{path.stem}-{row}", f"{path}, shape {row}", points[row])

    def load(self, split: Split) -> ShapeSet:
        return replace(super().load(split), headless=frozenset(self.categories))


def open_source(root: Path | None, categories: list[str] | None) -> Source:
    if root is None or not (folder := find_folder(root, MARKER)):
        raise missing_data("ModelNet40", root, MARKER, "Unpack modelnet40_ply_hdf5_2048.zip, and pass its folder.")
    return ModelNet40(folder, categories)
