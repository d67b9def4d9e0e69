"""Opening a data set's files, with errors that name them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from vncore.errors import InputError


@contextmanager
def reading(path: Path, expected: str) -> Iterator[None]:
    """Turn whatever goes wrong while parsing `path` into an `InputError` that says what was `expected`."""
    if not path.is_file():
        raise InputError(f"Missing file: {path} ({expected})")
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError) as error:
        cause = f"no entry {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise InputError(f"Cannot read {path} as {expected}: {cause}") from error


@contextmanager
def open_hdf5(path: Path, expected: str) -> Iterator[h5py.File]:
    # Nothing writes to these files, and cluster file systems often refuse HDF5's locks.
    with reading(path, expected), h5py.File(path, "r", locking=False) as file:
        yield file


def read_lines(path: Path, expected: str) -> list[str]:
    """Return the stripped lines that are neither blank nor `#` comments."""
    with reading(path, expected):
        lines = map(str.strip, path.read_text(encoding="utf-8-sig").splitlines())
        return [line for line in lines if line and not line.startswith("#")]


def read_json(path: Path, expected: str) -> Any:
    with reading(path, expected):
        return json.loads(path.read_bytes())
