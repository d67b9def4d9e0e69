"""The labels in a text table, with any ids or coordinates that say where each belongs."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vncore.errors import InputError
from vncore.io.cells import Row, read_text
from vncore.io.columns import ID_NAMES, LABEL_NAMES, ROW_NAMES, find_name, named_layout
from vncore.io.coordinates import column_names, speaks_of_coordinates
from vncore.io.delimiters import numeric_columns, quote_spaced_names
from vncore.io.numerals import are_whole, as_number, is_missing
from vncore.io.shape import MIN_POINTS
from vncore.io.table import Table, is_pandas_header, is_units

MAX_TITLE_ROWS = 12
FACE_NAMES = ("face", "faceid", "faceindex", "triangle")
KEY_NAMES = FACE_NAMES + ROW_NAMES + ID_NAMES
WEAK_LABEL_NAMES = (
    *("labelid", "labelname", "partlabel", "classid", "classname", "segmentid", "segmentation", "semantic"),
    *("annotation", "category", "region", "group", "cluster", "type", "tag", "name", "value"),
)
"""These head the labels only where no column has one of `LABEL_NAMES`."""


class Listed(NamedTuple):
    """Labels in their file's order."""

    values: np.ndarray
    keys: np.ndarray | None = None
    """Row numbers or ids."""
    key_name: str = ""
    positions: np.ndarray | None = None


def read_label_table(path: Path, counts: set[int]) -> Listed:
    """`counts` are the numbers of labels that would fit the shape."""
    table = Table(data := read_text(path)[0])
    last = table.cells.row(table.rows[-1])
    if len(table.rows) == 1 and len(last) in counts:
        return Listed(np.array(last))
    if table.delimiter == " " and len(numeric_columns(last)) >= 3:
        table = Table(quote_spaced_names(data), " ")
    elif table.delimiter == " " and not _has_columns(table):
        table = Table(data, "\t")  # The spaces belong to names such as "leg 1".
    _skip_titles(table, counts)
    filled, named = table.rows[~table.is_empty[table.rows]], np.union1d(table.rows, table.maybe_named)
    table.rows = next((rows for rows in (table.rows, filled, named) if len(rows) in counts), table.rows)

    names = column_names(table)
    column, key, position = _columns(table, names)
    if len(table.rows) not in counts:
        table.refuse_summary([column] if table.width() > 1 else [])
    is_last = table.delimiter == " " and column == table.width() - 1
    values = table.names(column, is_last)
    if (values == "").any():
        raise table.cells.fault(table.rows[(values == "").argmax()], "has no label")
    if table.width() == 1 and table.rows[0] and find_name(table.heading(table.rows[0] - 1), ("row", "index")) == 0:
        raise InputError("holds only row numbers; add a column headed 'label'")
    if not table.header:
        _refuse_lone_heading(table, values)
    keys, key_name = (None, "") if key is None else (table.ids(key), names[key] if names else "")
    return Listed(values, keys, key_name, table.numbers(position) if position else None)


def _has_columns(table: Table) -> bool:
    """Whether lines that spaces divide start with a number or an id, and so are more than a name."""
    firsts = [row[0] for row in table.head()[MAX_TITLE_ROWS:] or table.head()[-1:]]
    are_ids = len(firsts) >= MIN_POINTS and len(set(firsts)) == len(firsts)
    return are_ids or all(as_number(first) is not None or is_missing(first) for first in firsts)


def _is_header(cells: list[str]) -> bool:
    has_name = find_name(cells, LABEL_NAMES + WEAK_LABEL_NAMES + KEY_NAMES * (len(cells) > 1)) is not None
    return (has_name or speaks_of_coordinates(cells)) and not numeric_columns(cells)


def _skip_titles(table: Table, counts: set[int]) -> None:
    head = table.head()
    body = head[MAX_TITLE_ROWS:] or head[-1:]
    first_number = next((place for place, cells in enumerate(head) if as_number(cells[0]) is not None), len(head))
    is_numeric = all(as_number(cells[0]) is not None or is_missing(cells[0]) for cells in body)
    end = int(table.rows[min(first_number if is_numeric else MAX_TITLE_ROWS, len(head) - 1)])
    for row in reversed(range(max(end - 2 * MAX_TITLE_ROWS, 0), end + 1)):
        is_comment = row not in table.rows[: 2 * MAX_TITLE_ROWS]
        if _is_header(cells := table.heading(row)):
            # A part may be called "part", but then other rows hold that word too.
            is_repeated = any(
                sum(other[at : at + 1] == [cell] for other in head) > 1
                for at, cell in enumerate(cells)
                if _is_header([cell])
            )
            if len(cells) != len(body[-1]) if is_comment else (is_repeated or not _occurs_once(table, row)):
                continue
            table.header = cells
            table.start_below(row)
            if len(table.rows) not in counts and is_units(table.head(1)[0]):
                table.start_below(table.rows[0])
            if not is_comment:
                return
            break
    head = table.head()
    if is_pandas_header(head[0], head[1:]) or (head[0] == ["0"] and not is_numeric):
        table.header = ["" for _ in head[0]]
        table.start_below(table.rows[0])
    elif is_numeric:
        if titles := next(place for place, cells in enumerate([*head, ["0"]]) if _starts_data(cells)):
            table.header = ["" for _ in body[-1]]
            table.start_below(table.rows[titles - 1])
    elif len(table.rows) not in counts:
        # Among names, a title shows only by being one row too many, and unlike any other.
        for extra in sorted(len(table.rows) - count for count in counts):
            titles_fit = 0 < extra <= MAX_TITLE_ROWS and not any(_starts_data(cells) for cells in head[:extra])
            if titles_fit and all(table.is_empty[row] or _occurs_once(table, row) for row in table.rows[:extra]):
                table.header = ["" for _ in body[-1]]
                return table.start_below(table.rows[extra - 1])


def _starts_data(cells: list[str]) -> bool:
    return as_number(cells[0]) is not None or (bool(cells[0]) and is_missing(cells[0]))


def _occurs_once(table: Table, row: Row) -> bool:
    cells = table.cells
    line, firsts = cells.line(row), cells.firsts[table.rows]
    is_alike = (cells.lengths(firsts) == cells.lengths(cells.firsts[row])) & (table.rows != row)
    is_alike &= cells.prefixes(firsts, 2) == cells.prefixes(cells.firsts[row, None], 2)
    return not any(cells.line(other) == line for other in table.rows[is_alike])


def _refuse_lone_heading(table: Table, values: np.ndarray) -> None:
    """A heading above one label too few would pass for a label, and shift all the others."""
    is_lone = len(values) >= MIN_POINTS and as_number(values[0]) is None and not (values[1:] == values[0]).any()
    if is_lone and min(Counter(values[1:].tolist()).values()) > 1:
        advice = f"looks like a header, which leaves {len(values) - 1:,} labels; if not, add the header 'label'"
        raise table.cells.fault(table.rows[0], advice)


def _columns(table: Table, names: list[str]) -> tuple[int, int | None, tuple[int, ...]]:
    """The columns of the labels, of the row numbers or ids, and of the coordinates."""
    width = table.width()
    if width == 1:
        return 0, None, ()
    rows = [row for row in table.head() if len(row) >= width]
    keys, measures, others = [], [], []
    for column, cells in enumerate(zip(*rows, strict=False)):
        if all(as_number(cell) is not None or is_missing(cell) for cell in cells) and not are_whole(cells):
            measures += [column] * any(cells)
        elif len(set(cells)) == len(cells) > 1:
            keys.append(column)
        else:
            others.append(column)
    position = named_layout(names).position or (tuple(measures[:3]) if len(measures) > 2 and not any(names) else ())
    key = find_name(names, KEY_NAMES)
    label = find_name(names, LABEL_NAMES)
    if label is None:
        candidates = [column for column in others or keys[1:] if column != key and column not in position]
        label = candidates[0] if len(candidates) == 1 else find_name(names, WEAK_LABEL_NAMES)
    if label is None:
        raise InputError(f"has {width} columns; add a header row that names one of them 'label'")
    if key is None:
        key = next((column for column in keys if column != label and column not in position), None)
    return label, key, position
