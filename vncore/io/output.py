"""Result files: how they are told apart, and how tables are written."""

import csv
import hashlib
from pathlib import Path

import numpy as np

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
ROWS_AT_ONCE = 65536


def identity(path: Path) -> tuple[int, int] | Path:
    """Equal for two paths of one file, through links and on file systems that ignore case."""
    try:
        status = path.stat()
    except OSError:
        return path.absolute()
    return status.st_dev, status.st_ino


def file_digest(path: Path) -> str | None:
    """The SHA-256 of a file's content; None for anything that cannot be read as a file."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def write_csv(path: Path, columns: dict[str, np.ndarray]) -> None:
    """One column per entry. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        for start in range(0, len(next(iter(columns.values()))), ROWS_AT_ONCE):
            cells = (_cells(values[start : start + ROWS_AT_ONCE]) for values in columns.values())
            writer.writerows(zip(*cells, strict=True))


def _cells(values: np.ndarray) -> list:
    if values.dtype.kind != "U":
        return values.tolist()
    return ["'" + text if text.lstrip(" ").startswith(FORMULA_STARTS) else text for text in values.tolist()]
