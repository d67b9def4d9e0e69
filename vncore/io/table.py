"""Text tables as people save them: any common delimiter, with titles, a header, comments and blank lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from vncore.errors import InputError
from vncore.io.columns import POSITION_NAMES, named_columns, plain_name
from vncore.io.limits import check_counts

DELIMITERS = (";", "\t", ",", "|")
SAMPLE_ROWS = 200
"""The layout is worked out from this many rows."""
_COMMENT = re.compile(r"\s*(#(?![0-9a-fA-F]{6}\b|N/A|NAME\?|[A-Z/0]+!)|//|%)")
"""Colours and spreadsheet errors start with # too, and are values."""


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


def _find_delimiter(lines: list[str]) -> str:
    """The mark that splits the lines into the most numbers, or " " where runs of white space separate them."""
    lines = lines[len(lines) // 2 :]  # Past any titles.
    splits = {mark: [split_cells(line, mark) for line in lines] for mark in DELIMITERS}
    splits = {mark: rows for mark, rows in splits.items() if 2 * sum(len(cells) > 1 for cells in rows) > len(rows)}
    if not splits:
        return " "
    best = max(splits, key=lambda mark: sum(len(_numeric_columns(cells)) for cells in splits[mark]))
    # "0,5 1,5 2,5" split at its commas leaves two numbers in one cell.
    garbled = sum(
        any(len(_numeric_columns(cell.replace('"', " ").split())) > 1 for cell in cells) for cells in splits[best]
    )
    return " " if 2 * garbled > len(lines) else best


def _is_data(cells: list[str], model: list[str]) -> bool:
    """Whether a row is laid out like `model`. One with a bad cell still is, so that it is reported and not skipped."""
    numeric, usual = _numeric_columns(cells), _numeric_columns(model)
    if len(set(numeric) & set(usual[:4])) < min(len(usual), 2):
        return False
    has_fractions = not are_whole([cells[column] for column in numeric])
    model_is_whole = are_whole([model[column] for column in usual])
    return numeric[0] <= usual[0] or has_fractions or (model_is_whole and len(cells) == len(model))


def _is_pandas_header(cells: list[str], below: list[list[str]]) -> bool:
    """pandas heads unnamed columns 0, 1, 2, and its index column with an empty cell."""
    names = cells if cells[0] else cells[1:]
    if not names or names != [str(column) for column in range(len(names))]:
        return False
    return not cells[0] or (len(names) > 2 and not are_whole([cell for row in below for cell in row if cell]))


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
        self.delimiter = _find_delimiter([self.lines[row] for row in self.rows[:SAMPLE_ROWS]])

    def _has_only_delimiters(self, row: int) -> bool:
        return not self.lines[row].strip('" ' + "".join(DELIMITERS))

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
        model = sample[len(sample) - 1 - patterns[::-1].index(usual)]
        start = next(row for row, cells in enumerate(sample) if _is_data(cells, model))
        start += _is_pandas_header(sample[start], sample[start + 1 :])
        # Below a header or beside a row number, empty cells are missing points. Elsewhere they pad a title.
        is_gap = [len(cells) == len(model) and not any(cells[column] for column in usual[-3:]) for cells in sample]
        above = next((row for row in reversed(range(start)) if not is_gap[row]), -1)
        is_header = above >= 0 and len(sample[above]) == len(model) and all(sample[above][1:])
        if above + 1 < start and (is_header or sample[above + 1][0].isdecimal()):
            start = above + 1
        del self.rows[:start]
        if not self.rows:
            raise InputError("holds a header but no data")
        return usual

    def header(self) -> list[str]:
        """The cells of the last line above the data, which may be a comment."""
        above = next((row for row in reversed(range(self.rows[0])) if not self._has_only_delimiters(row)), None)
        return [] if above is None else split_cells(self.lines[above].lstrip("#/% "), self.delimiter)

    def column_named(self, names: Sequence[str]) -> int | None:
        header = [plain_name(name) for name in self.header()]
        return next((header.index(name) for name in names if name in header), None)

    def named_coordinates(self) -> list[int] | None:
        header = self.header()
        return named_columns(header, POSITION_NAMES) if len(header) == len(self.cells(self.rows[0])) else None

    def coordinate_columns(self, numeric: Sequence[int]) -> list[int]:
        """The columns headed x, y and z, or else the first three of numbers, after any that numbers the rows."""
        if named := self.named_coordinates():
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
        lines = [self.lines[row] for row in self.rows]
        if not any('"' in line for line in lines):
            with suppress(ValueError):  # Decimal commas, or a fault whose line must be named, take the slow way.
                return np.loadtxt(
                    lines, comments=None, delimiter=self.delimiter.strip(" ") or None, usecols=columns, ndmin=2
                )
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
