"""What the line-based formats share."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vncore.io.table import split_cells


def read_lines(path: Path) -> list[str]:
    # Names and comments in another encoding pass through to `write_lines` unchanged.
    return path.read_text(encoding="utf-8-sig", errors="surrogateescape").split("\n")


def write_lines(path: Path, lines: Sequence[str]) -> None:
    path.write_text("\n".join(lines), encoding="utf-8", errors="surrogateescape")


def parse_vectors(lines: Sequence[str], rows: Sequence[int], columns: Sequence[int]) -> np.ndarray:
    if not len(rows):
        return np.empty((0, len(columns)))
    return np.loadtxt((lines[row] for row in rows), usecols=columns, ndmin=2)


def replace_vectors(
    lines: list[str],
    rows: Sequence[int],
    columns: Sequence[int],
    vectors: np.ndarray,
    delimiter: str = " ",
    decimal_mark: str = ".",
) -> None:
    """Write `vectors` into the given cells of `lines`, and keep every other cell."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=delimiter, lineterminator="\n")
    for row, vector in zip(rows, vectors, strict=True):
        cells = split_cells(lines[row], delimiter)
        for column, value in zip(columns, vector.tolist(), strict=True):
            cells[column] = f"{value:.9g}".replace(".", decimal_mark)
        writer.writerow(cells)
    for row, line in zip(rows, buffer.getvalue().split("\n"), strict=False):
        lines[row] = line


def parse_polygons(lines: Sequence[str], column: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Corners and sizes, from lines that give a count at `column` and then that many vertex rows."""
    corners: list[int] = []
    sizes = np.empty(len(lines), np.int64)
    for face, line in enumerate(lines):
        cells = line.split()
        sizes[face] = size = int(cells[column])
        if len(cells) <= column + size:
            raise ValueError(f"face {face} is cut short")
        corners += map(int, cells[column + 1 : column + 1 + size])
    return np.array(corners, np.int64), sizes


def text_format(dtype: np.dtype) -> str:
    """The `%` format that keeps every digit of `dtype`."""
    return "%d" if dtype.kind != "f" else "%.9g" if dtype.itemsize < 8 else "%.17g"
