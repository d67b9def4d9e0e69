"""ScanObjectNN's scanned chairs with part labels (Uy et al. 2019), as HDF5 or raw files."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from vncore.errors import InputError

from .base import Source, SourceShape, check_shape
from .categories import select_categories
from .files import find_folder, missing_data, open_hdf5, read_lines, reading
from .splits import Split, carve_val, make_disjoint

PART_NAMES = ("head", "back", "arm", "base", "seat")
"""The files number these from 1; their 0 is the background."""
CHAIR_CLASS = 4


class ScanObjectNN(Source):
    def __init__(self, categories: list[str] | None) -> None:
        self.categories = select_categories(categories, ["chair"], "ScanObjectNN")
        self.part_counts = [len(PART_NAMES)]

    @abstractmethod
    def read_scans(self, split: Split) -> Iterator[SourceShape]:
        """Yield the chairs with their backgrounds."""

    def read(self, split: Split) -> Iterator[SourceShape]:
        for scan in map(check_shape, self.read_scans(split)):
            labels = np.asarray(scan.parts)
            if not np.isin(labels, range(len(PART_NAMES) + 1)).all():
                raise InputError(f"{scan.origin}: a chair's part labels are whole numbers from 0 to {len(PART_NAMES)}")
            # Floors and walls have no counterpart on another chair, nor in any training shape.
            if (chair := labels > 0).any():
                yield replace(scan, points=scan.points[chair], parts=labels[chair].astype(np.int64) - 1)
            else:
                warnings.warn(f"Leaving out {scan.origin}, which is all background", stacklevel=1)


class Hdf5Scans(ScanObjectNN):
    def __init__(self, root: Path, categories: list[str] | None) -> None:
        super().__init__(categories)
        # Of several variants, the one with the shortest name is the least perturbed.
        self.test_file = min(root.glob("test*.h5"), key=lambda path: (len(path.name), path.name))

    def split_origin(self, split: Split) -> Path:
        name = self.test_file.name
        return self.test_file.with_name(name if split == "test" else name.replace("test", "training", 1))

    def read_scans(self, split: Split) -> Iterator[SourceShape]:
        path = self.split_origin(split)
        with open_hdf5(path, "a ScanObjectNN file with data, label and parts") as file:
            points, classes, parts = file["data"][:], file["label"][:].ravel(), file["parts"][:]
        if not len(points) == len(classes) == len(parts):
            raise InputError(f"{path}: data, label and parts hold different numbers of shapes")
        # A file of one class holds chairs, whatever number it gives them.
        only_chairs = len(set(classes)) == 1
        rows = [row for row, label in enumerate(classes) if only_chairs or label == CHAIR_CLASS]
        for row in rows if split == "test" else carve_val(rows, test=[])[split]:
            yield SourceShape("chair", f"{path.stem}-{row}", f"{path}, shape {row}", points[row], parts[row].ravel())


class RawScans(ScanObjectNN):
    def __init__(self, root: Path, categories: list[str] | None) -> None:
        super().__init__(categories)
        self.root = root
        self.split_file = next(filter(Path.exists, [root / "split_new.txt"]), root / "main_split.txt")

    def split_origin(self, split: Split) -> Path:
        return self.split_file

    def read_scans(self, split: Split) -> Iterator[SourceShape]:
        for name in self._read_splits()[split]:
            path = self.root / "chair" / f"{name}.bin"
            labels_path = path.with_stem(f"{name}_part")
            points, parts = _read_rows(path, 11)[:, :3], _read_rows(labels_path, 2)[:, 1]
            yield SourceShape("chair", name, f"{path} with {labels_path.name}", points, parts)

    def _read_splits(self) -> dict[Split, list[str]]:
        expected = "the split file of the ScanObjectNN repository, rows of `name class [t]`"
        train: list[str] = []
        test: list[str] = []
        with reading(self.split_file, expected):
            for name, label, *mark in map(str.split, read_lines(self.split_file, expected)):
                if mark not in ([], ["t"]):
                    raise ValueError(f"the row of {name} ends in {' '.join(mark)!r}")
                if int(label) == CHAIR_CLASS:
                    (test if mark else train).append(name.removesuffix(".bin"))
        return make_disjoint(carve_val(train, test))


def _read_rows(path: Path, width: int) -> np.ndarray:
    with reading(path, f"a float32 count followed by that many rows of {width}"):
        values = np.fromfile(path, dtype="<f4")
        if not len(values) or len(values) - 1 != float(values[0]) * width:
            raise ValueError("its length does not match its count")
        return values[1:].reshape(-1, width)


def open_source(root: Path | None, categories: list[str] | None) -> Source:
    if root and (folder := find_folder(root, "chair/*.bin")):
        return RawScans(folder, categories)
    if root and (folder := find_folder(root, "test*.h5")):
        return Hdf5Scans(folder, categories)
    advice = "Its owners give out the files after a terms-of-use form: https://hkust-vgd.github.io/scanobjectnn/"
    raise missing_data("ScanObjectNN", root, "test*.h5 or chair/*.bin", advice)
