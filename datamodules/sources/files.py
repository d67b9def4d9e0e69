"""Finding and opening a data set's files, with errors that name them."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from vncore.errors import InputError

AnyPath = Path | zipfile.Path


def find_folder(root: Path, marker: str) -> Path | None:
    """Return `root`, or else the folder in it, that holds the glob `marker`: archives unpack one level down."""
    matches = list(root.glob(marker)) or sorted(root.glob(f"*/{marker}"))
    folders = list(dict.fromkeys(match.parents[marker.count("/")] for match in matches))
    if len(folders) > 1:
        raise InputError(f"Both {folders[0]} and {folders[1]} hold {marker}; set --data.root to one of them")
    return folders[0] if folders else None


def missing_data(name: str, root: Path | None, looked_for: str, advice: str) -> InputError:
    if root is None:
        return InputError(f"No {name} given: set --data.root to a folder with {looked_for}. {advice}")
    problem = f"found no {looked_for}" if root.exists() else "there is no such folder"
    return InputError(f"No {name} in {root.absolute()}: {problem}. {advice}")


@contextmanager
def reading(path: AnyPath, expected: str) -> Iterator[None]:
    """Turn whatever goes wrong while parsing `path` into an `InputError` that says what was `expected`."""
    if not path.is_file():
        raise InputError(f"Missing file: {path} ({expected})")
    try:
        yield
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (OSError, ValueError, LookupError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        cause = f"missing entry {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise InputError(f"Cannot read {path} as {expected}: {cause}") from error


@contextmanager
def open_hdf5(path: Path, expected: str) -> Iterator[h5py.File]:
    # Nothing writes to these files, and cluster file systems often refuse HDF5's locks.
    with reading(path, expected), h5py.File(path, "r", locking=False) as file:
        yield file


def read_lines(path: AnyPath, expected: str) -> list[str]:
    """Return the stripped lines that are neither blank nor `#` comments."""
    with reading(path, expected):
        lines = map(str.strip, path.read_text(encoding="utf-8-sig").splitlines())
        return [line for line in lines if line and not line.startswith("#")]


def read_json(path: AnyPath, expected: str) -> Any:
    with reading(path, expected):
        return json.loads(path.read_bytes())
