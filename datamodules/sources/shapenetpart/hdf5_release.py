"""The `hdf5_data` release: `ply_data_{split}N.h5`, listed in `{split}_hdf5_file_list.txt`."""

from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

import numpy as np

from vncore.errors import InputError

from ..base import Source, SourceShape
from ..categories import FIRST_PART_IDS, PART_COUNTS, select_categories
from ..files import open_hdf5, read_lines
from ..splits import SPLITS, Split
from .parts import local_parts

_EXPECTED = "a ShapeNetPart HDF5 file"


class Hdf5Release(Source):
    def __init__(self, root: Path, categories: list[str] | None) -> None:
        self.root = root
        listed = [split for split in SPLITS if self.split_origin(split).exists()]
        present = {name for split in listed for path in self._files(split) for name in _read_categories(path)}
        self.categories = select_categories(categories, [name for name in PART_COUNTS if name in present], root)
        self.part_counts = [PART_COUNTS[name] for name in self.categories]

    def split_origin(self, split: Split) -> Path:
        return self.root / f"{split}_hdf5_file_list.txt"

    def read(self, split: Split) -> Iterator[SourceShape]:
        for path in self._files(split):
            categories = _read_categories(path)
            rows = [row for row, name in enumerate(categories) if name in self.categories]
            if not rows:
                continue
            with open_hdf5(path, _EXPECTED) as file:
                points, labels = file["data"][:], file["pid"][:]
            if not len(points) == len(labels) == len(categories):
                raise InputError(f"{path}: data, pid and label hold different numbers of shapes")
            for row in rows:
                category, origin = categories[row], f"{path}, shape {row}"
                parts = local_parts(labels[row], category, FIRST_PART_IDS[category], origin)
                yield SourceShape(category, f"{path.stem}-{row}", origin, points[row], parts)

    def _files(self, split: Split) -> list[Path]:
        lines = read_lines(self.split_origin(split), "a list of HDF5 files")
        # Some copies list the files under the folder that they had on their maker's disk, with either slash.
        return [self.root / name for name in dict.fromkeys(PureWindowsPath(line).name for line in lines)]


def _read_categories(path: Path) -> list[str]:
    with open_hdf5(path, _EXPECTED) as file:
        return np.array(list(PART_COUNTS))[file["label"][:].ravel()].tolist()
