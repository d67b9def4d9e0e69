"""The `_v0` and `_v0_normal` releases: text files per shape, in a folder or a zip archive."""

import hashlib
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from vncore.errors import InputError

from ..base import Source, SourceShape, check_shape
from ..cache import cache_folder
from ..categories import FIRST_PART_IDS, PART_COUNTS, SYNSETS, select_categories
from ..files import AnyPath, read_json, read_lines, reading
from ..splits import SPLITS, Split, make_disjoint
from .parsed_cache import is_current, read_parsed, write_parsed
from .parts import local_parts

SPLIT_FOLDER = "train_test_split"


class TextRelease(Source):
    def __init__(self, root: AnyPath, categories: list[str] | None) -> None:
        self.root = root.resolve() if isinstance(root, Path) else root
        present = [name for name in PART_COUNTS if (root / SYNSETS[name]).exists()]
        self.categories = select_categories(categories, present, root)
        self.part_counts = [PART_COUNTS[name] for name in self.categories]
        self.listed = make_disjoint({split: self._read_list(split) for split in SPLITS})

    def split_origin(self, split: Split) -> AnyPath:
        return self.root / SPLIT_FOLDER / f"shuffled_{split}_file_list.json"

    def prepare(self) -> None:
        for category in self.categories:
            for split in SPLITS:
                self._update_cache(category, split)

    def read(self, split: Split) -> Iterator[SourceShape]:
        for category in self.categories:
            yield from read_parsed(self._update_cache(category, split), category)

    def _read_list(self, split: Split) -> list[tuple[str, str]]:
        path, expected = self.split_origin(split), "a JSON list of shape_data/<synset>/<id>"
        with reading(path, expected):
            entries = (str(entry).split("/") for entry in read_json(path, expected))
            return [(synset, name) for *_, synset, name in entries]

    def _update_cache(self, category: str, split: Split) -> Path:
        folder = self.root / SYNSETS[category]
        names = [name for synset, name in self.listed[split] if synset == SYNSETS[category]]
        if (folder / "points").exists():
            files = {name: [folder / f"points/{name}.pts", folder / f"points_label/{name}.seg"] for name in names}
        else:
            files = {name: [folder / f"{name}.txt"] for name in names}
        fingerprint = _digest([(path.name, self._version(path, split)) for paths in files.values() for path in paths])
        cache = cache_folder() / "parsed" / _digest(str(self.root)) / f"{category}-{split}.h5"
        if not is_current(cache, fingerprint):
            progress = tqdm(files.items(), desc=f"Parsing {category} {split}", unit="shape", delay=1)
            write_parsed(cache, fingerprint, [_parse(category, name, *paths) for name, paths in progress])
        return cache

    def _version(self, path: AnyPath, split: Split) -> tuple[int, int]:
        if not path.is_file():
            raise InputError(f"Missing file: {path} (listed in {self.split_origin(split)})")
        if isinstance(path, zipfile.Path):
            info = path.root.getinfo(path.at)
            return info.file_size, info.CRC
        status = path.stat()
        return status.st_size, status.st_mtime_ns


def _parse(category: str, name: str, points_path: AnyPath, labels_path: AnyPath | None = None) -> SourceShape:
    if labels_path is None:
        table = _read_table(points_path, "x y z nx ny nz label")
        points, parts = table[:, :3], local_parts(table[:, 6], category, FIRST_PART_IDS[category], points_path)
    else:
        points = _read_table(points_path, "x y z")
        parts = local_parts(_read_table(labels_path, "label")[:, 0], category, 1, labels_path)
    origin = str(points_path) if labels_path is None else f"{points_path} with {labels_path}"
    return check_shape(SourceShape(category, name, origin, points.astype(np.float32), parts))


def _read_table(path: AnyPath, columns: str) -> np.ndarray:
    expected = f"rows of `{columns}`"
    with reading(path, expected):
        if not (lines := read_lines(path, expected)):
            raise ValueError("it is empty")
        table = np.loadtxt(lines, ndmin=2)
        if table.shape[1] != len(columns.split()):
            raise ValueError(f"it has {table.shape[1]} columns")
        return table


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
