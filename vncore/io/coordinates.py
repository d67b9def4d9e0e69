"""The x, y and z of a text table, whether its rows are points, keypoints or the places of labels."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from vncore.errors import InputError
from vncore.io.columns import (
    ASK_FOR_COLUMNS,
    Columns,
    holds_no_geometry,
    length_unit,
    missing_position,
    named_layout,
)
from vncore.io.delimiters import LAYOUT_ROWS, numeric_columns
from vncore.io.numerals import could_be_thousands
from vncore.io.shape import MIN_POINTS, has_reading
from vncore.io.table import Table, without_padding
from vncore.io.unnamed import SAMPLE_ROWS, guess_position, is_whole

SUM_TOLERANCE = 1e-3
"""A spreadsheet sums unrounded values, but saves rounded ones."""


def speaks_of_coordinates(cells: list[str]) -> bool:
    return len(numeric_columns(cells)) < 2 and bool(named_layout(cells).position or missing_position(cells))


def column_names(table: Table) -> list[str]:
    """One name for each column, or none at all if the header cannot be laid over the data."""
    if not table.header:
        return []
    header, width = without_padding(table.header), table.width()
    if len(header) == width or (table.delimiter != " " and len(table.header) >= width):
        return table.header[:width]
    rows = table.head(LAYOUT_ROWS)
    if len(header) == width - 1 and all(not numeric_columns(row[:1]) or row[0].isdecimal() for row in rows):
        firsts = [row[0] for row in rows]
        if len(set(firsts)) == len(firsts):
            return ["row", *header]  # R leaves its row names without a heading.
    return []


def find_position(table: Table, names: list[str], numeric: Sequence[int]) -> Columns:
    """The columns that `names` call x, y and z, or else those that the values leave no doubt about."""
    if fault := missing_position(names or table.header):
        raise InputError(fault)
    if position := named_layout(names).position:
        _check_units(table, names, position)
        return position
    if len(numeric) < table.width():  # A column may have numbers only in the first half of the file.
        rows = table.head(LAYOUT_ROWS)
        counts = Counter(column for row in rows for column in numeric_columns(row))
        numeric = sorted({*numeric, *(column for column, count in counts.items() if 2 * count > len(rows))})
    numeric = [column for column in numeric if column >= len(names) or not holds_no_geometry(names[column])]
    others = [column for column in numeric if column not in named_layout(names).columns]
    numeric = others if len(others) >= 3 else numeric
    if len(numeric) < 3:
        raise table.cells.fault(table.rows[0], "does not hold x, y and z")
    sample = table.sample(numeric)
    position = guess_position(sample, numeric)
    is_split = table.delimiter == "," and len(numeric) > 3 and is_whole(np.nan_to_num(sample))
    has_zeros = (
        any(cell[:1] == "0" and cell[1:].isdecimal() for row in table.head() for cell in row[1:]) if is_split else False
    )
    if headed := named_layout(table.header).position:
        if is_split or headed != tuple(range(headed[0], headed[0] + 3)):
            raise InputError(f"has {len(table.header)} headings for {table.width()} columns; {ASK_FOR_COLUMNS}")
    elif has_zeros:
        raise InputError(f"may use commas both within and between numbers; if not, {ASK_FOR_COLUMNS}")
    return position


def _check_units(table: Table, names: list[str], position: Columns) -> None:
    units = dict(enumerate(table.units))
    found = {length_unit(units.get(column, "")) or length_unit(names[column]) for column in position} - {None}
    if len(found) > 1:
        raise InputError(f"has coordinates in both {' and '.join(sorted(map(str, found)))}; convert them to one unit")


def read_positions(table: Table, position: Columns) -> np.ndarray:
    """`(N, 3)`, with NaN for missing values. Refuses a last row that is the sum of the others."""
    table.settle_rows(position)
    points = table.numbers(position)
    if len(points) >= MIN_POINTS and table.delimiter in ";\t" and table.cells.decimal_mark == ".":
        _refuse_thousands_points(table, position)
    with np.errstate(invalid="ignore", over="ignore"):
        last, total = points[-1], np.nansum(points[:-1], axis=0)
        is_sum = last.all() and np.linalg.norm(last - total) < SUM_TOLERANCE * np.linalg.norm(last)
    count = np.count_nonzero(has_reading(points)) if is_sum else 0
    if count > 3 and (count >= MIN_POINTS or not is_whole(points)):
        raise table.cells.fault(table.rows[-1], "is the sum of the lines above; delete it")
    return points


def _refuse_thousands_points(table: Table, position: Columns) -> None:
    """A column of `-1.005`, `861` and `1.296`, but never of `0.5` or `2.25`, counts in thousands."""
    rows = table.rows[:SAMPLE_ROWS]
    for cells in table.cells.at(rows, position).T:
        texts = table.cells.texts(cells)
        dotted = [place for place, text in enumerate(texts) if "." in text]
        hundreds = sum(text.lstrip("-").isdecimal() and len(text.lstrip("-")) == 3 for text in texts)
        if dotted and hundreds > 1 and all(could_be_thousands(texts[place], ".") for place in dotted):
            raise table.cells.fault(rows[dotted[0]], "has a point that could mark decimals or thousands")
