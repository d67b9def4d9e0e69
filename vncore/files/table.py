"""Text tables as people save them: any common delimiter, with titles, a header, comments and blank lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from vncore.errors import InputError
from vncore.files.columns import POSITION_NAMES, named_columns, plain_name
from vncore.files.limits import check_counts

DELIMITERS = (";", "\t", ",", "|", " ")
SAMPLE_ROWS = 200
"""The layout is worked out from this many rows."""
_COMMENT = re.compile(r"\s*(#(?![0-9a-fA-F]{6}\b)|//|%)")


def split_cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = " ".join(line.split())
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if '"' in line else None
    return [cell.strip() for cell in cells or line.split(delimiter)]


def as_number(cell: str) -> float | None:
    """The cell's value, with a decimal point or a decimal comma; None for text."""
    try:
        return None if "_" in cell else float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def are_whole(cells: Sequence[str]) -> bool:
    return all((number := as_number(cell)) is not None and number.is_integer() for cell in cells)


def are_row_numbers(cells: Sequence[str]) -> bool:
    return all(cell.isdecimal() for cell in cells) and bool((np.diff([int(cell) for cell in cells]) > 0).all())


def _numeric_columns(cells: Sequence[str]) -> tuple[int, ...]:
    return tuple(column for column, cell in enumerate(cells) if as_number(cell) is not None)


class Table:
    """The lines of a text file. `rows` numbers those that hold data; the ones above them are titles or a header."""

    def __init__(self, path: Path) -> None:
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise InputError("is not UTF-8 text; save it as UTF-8")
        check_counts(text.count("\n") - SAMPLE_ROWS)
        self.lines = text.split("\n")
        self.rows = [row for row, line in enumerate(self.lines) if line.strip() and not _COMMENT.match(line)]
        for end in (-1, 0):
            while self.rows and self._has_only_delimiters(self.rows[end]):
                del self.rows[end]
        if not self.rows:
            raise InputError("holds no data")
        self.delimiter = max(DELIMITERS, key=self._fit)

    def _has_only_delimiters(self, row: int) -> bool:
        return not self.lines[row].strip('"' + "".join(DELIMITERS))

    def _fit(self, delimiter: str) -> tuple[int, bool]:
        rows = [split_cells(self.lines[row], delimiter) for row in self.rows[:SAMPLE_ROWS]]
        splits_most_rows = 2 * sum(len(cells) > 1 for cells in rows) > len(rows)
        return sum(len(_numeric_columns(cells)) for cells in rows), splits_most_rows and delimiter != " "

    def cells(self, row: int) -> list[str]:
        return split_cells(self.lines[row], self.delimiter)

    def sample(self) -> list[list[str]]:
        return [self.cells(row) for row in self.rows[:SAMPLE_ROWS]]

    def skip_to_numbers(self) -> tuple[int, ...]:
        """Drop the titles and the header above the first row of numbers. Returns the columns that hold numbers."""
        sample = self.sample()
        patterns = [_numeric_columns(cells) for cells in sample]
        counts = Counter(pattern for pattern in reversed(patterns) if pattern)
        if not counts:
            return ()
        usual = counts.most_common(1)[0][0]
        # A row with one bad cell is data, so that it is reported and not taken for a title.
        needed = min(len(usual), 2)
        start = next(
            row
            for row, (cells, pattern) in enumerate(zip(sample, patterns, strict=True))
            if len(set(pattern) & set(usual[:4])) >= needed and (pattern[0] <= usual[0] or not cells[0])
        )
        names = [cell for cell in sample[start] if cell]
        is_pandas_header = names == [str(column) for column in range(len(names))] and len(names) > 2
        if is_pandas_header and not are_whole([cell for cells in sample[start:] for cell in cells if cell]):
            start += 1
        del self.rows[:start]
        return usual

    def header(self) -> list[str]:
        """The cells of the last line above the data, which may be a comment."""
        above = next((row for row in reversed(range(self.rows[0])) if not self._has_only_delimiters(row)), None)
        return [] if above is None else split_cells(self.lines[above].lstrip("#/% "), self.delimiter)

    def column_named(self, names: Sequence[str]) -> int | None:
        header = [plain_name(name) for name in self.header()]
        return next((header.index(name) for name in names if name in header), None)

    def coordinate_columns(self, numeric: Sequence[int]) -> list[int]:
        """The columns headed x, y and z, or else the first three of numbers, after any that numbers the rows."""
        named = named_columns(self.header(), POSITION_NAMES)
        if named and set(named) <= set(numeric):
            return named
        if len(numeric) < 3:
            raise InputError(f"line {self.rows[0] + 1} does not hold x, y and z: {self.lines[self.rows[0]][:60]!r}")
        firsts = [cells[numeric[0]] for cells in self.sample() if len(cells) > numeric[0]]
        skip = len(numeric) > 3 and are_row_numbers(firsts)
        return list(numeric[skip : skip + 3])

    def texts(self, columns: Sequence[int]) -> Iterator[list[str]]:
        for row in self.rows:
            cells = self.cells(row)
            if not any(cells):
                raise InputError(f"line {row + 1} has only empty cells; delete it, or fill it to keep its place")
            if len(cells) <= max(columns):
                raise InputError(f"line {row + 1} has too few values: {self.lines[row][:60]!r}")
            yield [cells[column] for column in columns]

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        """`(rows, columns)` float64. A row whose chosen cells are all empty gives NaN."""
        try:
            lines = (self.lines[row] for row in self.rows)
            return np.loadtxt(lines, delimiter=self.delimiter.strip(" ") or None, usecols=columns, ndmin=2)
        except ValueError:  # Quotes, decimal commas, or a fault whose line must be named.
            return np.fromiter(self._parse_cells(columns), np.float64).reshape(-1, len(columns))

    def _parse_cells(self, columns: Sequence[int]) -> Iterator[float]:
        marks: set[str] = set()
        for row, cells in zip(self.rows, self.texts(columns), strict=True):
            for cell in cells:
                if (number := as_number(cell) if any(cells) else np.nan) is None:
                    raise InputError(f"line {row + 1}: {cell[:40]!r} is not a number")
                marks.update(mark for mark in ".," if mark in cell)
                if len(marks) > 1:
                    raise InputError(f"line {row + 1}: {cell!r} mixes decimal commas with decimal points; use one")
                yield number
