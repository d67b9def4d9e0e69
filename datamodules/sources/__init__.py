"""Data sets on disk, read into `ShapeSet`s."""

from importlib import import_module
from pathlib import Path
from typing import Literal, get_args

from vncore.errors import InputError

from ..shape_set import ShapeSet
from .base import Source
from .categories import PART_COUNTS, canonical_name
from .splits import SPLITS, Split

__all__ = ["PART_COUNTS", "SPLITS", "DatasetName", "Split", "canonical_name", "load_split", "prepare"]

DatasetName = Literal[
    "shapenetpart", "keypointnet", "scanobjectnn", "atlasnet", "modelnet40", "everyday", "mixed", "folder", "generated"
]


def prepare(dataset: DatasetName, root: Path | None, categories: list[str] | None) -> None:
    """Download the data and build its caches, so that several processes can then load it at once."""
    _open_source(dataset, root, categories).prepare()


def load_split(dataset: DatasetName, root: Path | None, categories: list[str] | None, split: Split) -> ShapeSet:
    """Read one split of `categories`, or of every category present if that is None."""
    return _open_source(dataset, root, categories).load(split)


def _open_source(dataset: DatasetName, root: Path | None, categories: list[str] | None) -> Source:
    if dataset not in get_args(DatasetName):
        raise InputError(f"Unknown data set {dataset!r}; choose from {', '.join(get_args(DatasetName))}")
    # Imported by name, so that a run pays only for the libraries of its own reader.
    module = import_module(f"{__name__}.{dataset}")
    return module.open_source(None if root is None else Path(root).expanduser(), categories)
