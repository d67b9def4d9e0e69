"""Parsed shapes of one category and split, end to end in one HDF5 file."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from vncore.errors import InputError

from ..base import SourceShape
from ..cache import writing_to_cache
from ..files import open_hdf5

_EXPECTED = "a cache of parsed shapes, which is safe to delete"


def is_current(path: Path, fingerprint: str) -> bool:
    try:
        with open_hdf5(path, _EXPECTED) as file:
            return file.attrs["fingerprint"] == fingerprint
    except InputError:
        return False


def write_parsed(path: Path, fingerprint: str, shapes: list[SourceShape]) -> None:
    with writing_to_cache(path) as scratch, h5py.File(scratch, "w", locking=False) as file:
        file.attrs["fingerprint"] = fingerprint
        file["names"] = np.array([shape.name for shape in shapes], dtype=h5py.string_dtype())
        file["offsets"] = np.cumsum([0, *(len(shape.points) for shape in shapes)])
        file["points"] = np.concatenate([np.empty((0, 3), np.float32), *(shape.points for shape in shapes)])
        file["parts"] = np.concatenate([np.empty(0, np.int8), *(np.asarray(shape.parts) for shape in shapes)])


def read_parsed(path: Path, category: str) -> Iterator[SourceShape]:
    with open_hdf5(path, _EXPECTED) as file:
        names, offsets, points, parts = (file[key][:] for key in ("names", "offsets", "points", "parts"))
    for name, start, end in zip(map(bytes.decode, names), offsets, offsets[1:], strict=False):
        yield SourceShape(category, name, f"{category} {name} in {path}", points[start:end], parts[start:end])
