"""A folder of results that never holds a half-written file, and never replaces one unasked."""

import csv
import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from vncore.errors import InputError

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
ROWS_AT_ONCE = 65536


def identity(path: Path) -> tuple[int, int] | Path:
    """Equal for two paths of one file, through links and on file systems that ignore case."""
    try:
        status = path.stat()
    except OSError:
        return path.absolute()
    return status.st_dev, status.st_ino


class OutputFolder:
    def __init__(self, path: Path, inputs: Iterable[Path], overwrite: bool) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path}: is a file; --output takes a folder")
        self.path, self._overwrite = path, overwrite
        self._inputs = set(map(identity, inputs))

    def check_free(self, name: str | Path) -> None:
        destination = self.path / name
        if identity(destination) in self._inputs:
            raise InputError(f"{destination}: is an input, and is never overwritten; choose another --output")
        if destination.is_dir():
            raise InputError(f"{destination}: is a folder; choose another --output")
        if destination.exists() and not self._overwrite:
            raise InputError(f"{destination}: exists already; choose another --output, or pass --overwrite")

    @contextmanager
    def staging(self, subfolder: Path = Path()) -> Iterator[Path]:
        """A scratch folder. Its files move to `subfolder` together, and only if the block succeeds."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=self.path) as scratch:
                yield Path(scratch)
                files = list(Path(scratch).iterdir())
                for file in files:
                    self.check_free(subfolder / file.name)
                (self.path / subfolder).mkdir(parents=True, exist_ok=True)
                for file in files:
                    file.replace(self.path / subfolder / file.name)
        except OSError as error:
            raise InputError(f"{self.path}: cannot write the results: {error.strerror or error}") from error


def write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n")


def write_csv(path: Path, columns: dict[str, np.ndarray]) -> None:
    """One column per entry. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        for start in range(0, len(next(iter(columns.values()))), ROWS_AT_ONCE):
            cells = (_cells(values[start : start + ROWS_AT_ONCE]) for values in columns.values())
            writer.writerows(zip(*cells, strict=True))


def _cells(values: np.ndarray) -> list:
    if values.dtype.kind != "U":
        return values.tolist()
    return ["'" + text if text.lstrip(" ").startswith(FORMULA_STARTS) else text for text in values.tolist()]
