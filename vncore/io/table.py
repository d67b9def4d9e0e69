"""Text tables as people save them: any common delimiter, with titles, a header, comments and blank lines."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from vncore.errors import InputError
from vncore.io.cells import Cells, Row, cover
from vncore.io.columns import LENGTH_UNITS
from vncore.io.delimiters import COMMENT, DELIMITERS, LAYOUT_ROWS, QUOTED, find_delimiter, numeric_columns, split_cells
from vncore.io.limits import MAX_NAME_BYTES, check_counts
from vncore.io.numerals import are_whole, as_number, is_missing
from vncore.io.shape import MIN_POINTS
from vncore.io.unnamed import SAMPLE_ROWS, sample_rows

SUMMARY_ROWS = 4
FORMULA_GUARD = re.compile(r"^'(?= *[-=+@])")
"""The apostrophe with which a spreadsheet, or one of our own tables, marks a cell as text."""

_MAYBE_NAME = re.compile(r"#[^\W_]")
_OTHER_UNITS = r"[(\[].*[)\]]|:?-+:?|=+|units?|s|ms|deg|px|a\.?u\.?|text|number|double|(u?int|float)\d*"
_UNIT = re.compile("|".join([*LENGTH_UNITS.values(), _OTHER_UNITS]), re.IGNORECASE)
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average|合计|合計)\W*", re.IGNORECASE)
_STATISTIC = re.compile(r"\D*")
"""Below numbered rows, whatever has no number."""


def is_units(cells: Sequence[str]) -> bool:
    """Whether these are units, types or a rule, as may stand between a header and its data."""
    units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
    return units >= min(sum(map(bool, cells)), 2) > 0 and not numeric_columns(cells)


def _is_data(cells: list[str], model: list[str]) -> bool:
    """Whether a row is laid out like `model`. One with a bad cell still is, so that it is reported and not skipped."""
    numeric, usual = numeric_columns(cells), numeric_columns(model)
    if not numeric or len(set(numeric) & set(usual[:4])) < min(len(usual), 2):
        return False
    has_fractions = not are_whole([cells[column] for column in numeric])
    model_is_whole = are_whole([model[column] for column in usual])
    return numeric[0] <= min(usual, default=0) or has_fractions or (model_is_whole and len(cells) == len(model))


def is_pandas_header(cells: list[str], below: list[list[str]]) -> bool:
    """pandas heads unnamed columns 0, 1, 2, and its index column with an empty cell."""
    names = cells if cells[0] else cells[1:]
    if not names or names != [str(column) for column in range(len(names))]:
        return False
    return not cells[0] or (len(names) > 2 and not are_whole([cell for row in below for cell in row if cell]))


def _may_count_rows(cells: list[str], below: list[list[str]], count: int) -> bool:
    """Whole numbers above fractions, as in `300 3 1`, of which one is the `count` of the rows that follow."""
    return (
        count >= MIN_POINTS
        and str(count) in cells
        and all(cell.isdecimal() for cell in cells if cell)
        and not any(are_whole([row[column] for column in numeric_columns(row)]) for row in below)
    )


def without_padding(cells: list[str]) -> list[str]:
    return cells[: max((column + 1 for column, cell in enumerate(cells) if cell), default=0)]


class Table:
    """`rows` numbers the rows of `cells` that hold data. Those above them are titles or a header."""

    def __init__(self, data: bytes, delimiter: str | None = None) -> None:
        check_counts(max(data.count(b"\n"), data.count(b"\r")) - SAMPLE_ROWS)
        self.delimiter = delimiter or find_delimiter(data)
        self.cells = cells = Cells(data, self.delimiter, cover(data, QUOTED, b"q") if b'"' in data else None)
        is_data = np.ones(len(cells), bool)
        marked = np.isin(cells.prefixes(cells.firsts, 1), [b"#", b"/", b"%", b"`"])
        for row in np.flatnonzero(marked | (np.arange(len(cells)) == 0)).tolist():
            is_data[row] = not COMMENT.match(cells.line(row))
        marked_rows = np.flatnonzero(~is_data).tolist()
        self.maybe_named = np.array([row for row in marked_rows if _MAYBE_NAME.match(cells.line(row))], np.int64)
        """Rows such as `#12,0.1,0.2,0.3`, which are comments or start with a name. They are not among `rows`."""
        if b'"' in data:
            cells.strip_quotes()
        filled = np.insert(np.cumsum(cells.ends > cells.starts, dtype=np.int32), 0, 0)
        self.is_empty = filled[cells.firsts + cells.widths] == filled[cells.firsts]
        """For each row of `cells`, whether it holds only delimiters."""
        # Where hardly a row is unmarked, the marks cannot be comments.
        unmarked, are_ids = np.count_nonzero(is_data & ~self.is_empty), all(map(self._has_id, self.maybe_named))
        if unmarked <= SUMMARY_ROWS < len(self.maybe_named) or (unmarked <= 1 and are_ids):
            is_data[self.maybe_named], self.maybe_named = True, self.maybe_named[:0]
        if not len(used := np.flatnonzero(is_data & ~self.is_empty)):
            raise InputError("holds no data")
        self.rows = used[0] + np.flatnonzero(is_data[used[0] : used[-1] + 1])
        self.header: list[str] = []
        self.units: list[str] = []

    def _has_id(self, row: Row) -> bool:
        return self.cells.line(row)[1].isdecimal()

    def head(self, count: int = SAMPLE_ROWS) -> list[list[str]]:
        return [self.cells.row(row) for row in self.rows[:count]]

    def heading(self, row: Row) -> list[str]:
        """A row read as a header, which may be a comment, hold units, or have another delimiter than the data."""
        line = " ".join(self.cells.line(row).split("\n")).replace("\r", " ")
        line = re.sub(r"^\s*(#+|//+|%+) *((columns|fields) *:)?", "", line, flags=re.IGNORECASE)
        delimiter = next((mark for mark in (self.delimiter.strip(" "), *DELIMITERS) if mark and mark in line), " ")
        return split_cells(re.sub(r"\s+(?=[(\[])", "", line) if delimiter == " " else line, delimiter)

    def start_below(self, row: Row) -> None:
        self.rows, self.maybe_named = self.rows[self.rows > row], self.maybe_named[self.maybe_named > row]
        if not len(self.rows):
            raise InputError("holds a header but no data")

    def skip_to_numbers(self, is_header: Callable[[list[str]], bool]) -> tuple[int, ...]:
        """Take the titles, header and units off a table of numbers. Returns the columns that hold numbers."""
        spread = np.unique(np.linspace(len(self.rows) // 2, len(self.rows) - 1, LAYOUT_ROWS).astype(np.int64))
        sample = [self.cells.row(row) for row in self.rows[spread]]
        patterns = [numeric_columns(cells) for cells in sample]
        usual = max(Counter(patterns).items(), key=lambda item: (bool(item[0]), item[1], len(item[0])))[0]
        model = sample[len(sample) - 1 - patterns[::-1].index(usual)]
        # A title may look like data, but two rows running do not.
        is_data: list[bool] = []
        for row in self.rows[:SAMPLE_ROWS]:
            is_data.append(_is_data(self.cells.row(row), model))
            if is_data[-2:] == [True, True]:
                break
        last = int(self.rows[len(is_data) - 1])
        above = reversed(range(max(last - SAMPLE_ROWS, 0), last + 1))
        if (header := next((row for row in above if is_header(self.heading(row))), None)) is not None:
            self._start_below_header(header, usual)
        elif usual:
            self._start_at_data(is_data.index(True) if True in is_data else len(is_data), model)
        return usual

    def _start_below_header(self, header: int, usual: tuple[int, ...]) -> None:
        self.header = self.heading(header)
        is_comment = header not in self.rows[: 2 * SAMPLE_ROWS]
        self.start_below(header)
        for row in self.rows[:SUMMARY_ROWS]:
            cells = self.cells.row(row)
            if len(cells) == 1 < len(usual) and (is_comment or cells[0].isdecimal()):
                self.start_below(row)  # A further title, or the number of points.
            elif is_units(cells):
                if set(cells) == {"-"} and len(cells) == len(usual):
                    raise self.cells.fault(row, "could be units or a missing point; delete it, or write nan")
                if all(map(is_missing, cells[1:])) and not is_missing(cells[0]) and not is_units(cells[:1]):
                    break  # A name without values.
                self.units = cells
                self.start_below(row)
            else:
                break

    def _start_at_data(self, start: int, model: list[str]) -> None:
        head, usual = self.head(start + LAYOUT_ROWS), numeric_columns(model)
        if start < len(head) and is_pandas_header(head[start], head[start + 1 :]):
            return self.start_below(self.rows[start])
        if start < len(head) and _may_count_rows(head[start], head[start + 1 :], len(self.rows) - start - 1):
            raise self.cells.fault(self.rows[start], "could be a point or a count of the points; add a header row")

        def is_gap(cells: list[str]) -> bool:
            values = [cells[column] for column in usual if column < len(cells) and as_number(cells[column]) is None]
            return len(cells) == len(model) and len(values) >= min(len(usual), 2) and all(map(is_missing, values))

        first_gap = start
        while first_gap and is_gap(head[first_gap - 1]):
            first_gap -= 1
        above = head[first_gap - 1] if first_gap else []
        if not (len(above) == len(model) and all(above[1:])):
            # Without a header, empty cells may only pad a title.
            while first_gap < start and not any(head[first_gap][column] for column in usual):
                first_gap += 1
        if first_gap:
            self.start_below(self.rows[first_gap - 1])
        headings = (self.heading(row) for row in reversed(range(max(int(self.rows[0]) - 2, 0), self.rows[0])))
        fitting = [cells for cells in headings if len(cells) == len(model) and not numeric_columns(cells)]
        self.header = next((cells for cells in fitting if all(cells[1:]) and not is_units(cells)), [])

    def width(self) -> int:
        """How many columns a usual row has, without empty ones at its end."""
        rows = self.rows[np.linspace(0, len(self.rows) - 1, SUMMARY_ROWS).astype(np.int64)]
        filled = max(len(without_padding(self.cells.row(row))) for row in rows)
        return min(int(np.median(self.cells.widths[self.rows])), max(filled, len(without_padding(self.header))))

    def sample(self, columns: Sequence[int]) -> np.ndarray:
        """`sample_rows` of all columns, with NaN outside `columns` and wherever there is no number."""
        rows = self.rows[sample_rows(len(self.rows))]
        values = np.full((len(rows), max(columns) + 1), np.nan)
        for column in columns:
            has_cell = self.cells.widths[rows] > column
            cells = self.cells.firsts[rows[has_cell]] + column
            try:
                values[has_cell, column] = self.cells.plain_numbers(cells)
            except ValueError:
                values[has_cell, column] = np.array([as_number(cell) for cell in self.cells.texts(cells)], np.float64)
        return values

    def settle_rows(self, columns: Sequence[int]) -> None:
        """Once it is known that `columns` hold the numbers, decide each row that may or may not be data."""
        named = [row for row in self.maybe_named if self._has_numbers(row, columns)]
        if unclear := [row for row in named if not self._has_id(row)]:
            raise self.cells.fault(unclear[0], "could be a comment or a name; put a space after the #, or remove it")
        if named:
            self.rows = np.union1d(self.rows, named)
        if len(empty := self.rows[self.is_empty[self.rows]]):
            if self.width() <= len(columns):
                line = self.cells.line_number(self.cells.firsts[empty[0]])
                raise InputError(f"line {line} has only empty cells; delete it, or write nan to keep its place")
            self.rows = self.rows[~self.is_empty[self.rows]]
        if self.delimiter != " " or min(columns):
            # A name or a number that holds the delimiter pushes the cells after it along.
            wide = self.rows[self.cells.widths[self.rows] > max(self.width(), len(self.header))]
            wide = wide[self.cells.lengths(self.cells.firsts[wide] + self.cells.widths[wide] - 1) > 0]
            for row in wide:
                if as_number(self.cells.row(row)[-1]) is not None:
                    raise self.cells.fault(row, "has more values than the other lines")
        self.refuse_summary(columns)

    def _has_numbers(self, row: Row, columns: Sequence[int]) -> bool:
        cells = self.cells.row(row)
        return len(cells) > max(columns) and all(
            as_number(cells[column]) is not None or is_missing(cells[column]) for column in columns
        )

    def refuse_summary(self, columns: Sequence[int]) -> None:
        is_numbered = 0 not in columns and len(self.rows) > 2 * LAYOUT_ROWS
        is_numbered = is_numbered and all(cells[0].isdecimal() for cells in self.head(LAYOUT_ROWS))
        for row in self.rows[1:][-SUMMARY_ROWS:]:
            cells = self.cells.row(row)
            lacks_number = is_numbered and bool(_STATISTIC.fullmatch(cells[0]))
            if lacks_number or any(_SUMMARY.fullmatch(cell) for at, cell in enumerate(cells) if at not in columns):
                raise self.cells.fault(row, "sums up the table; delete it")

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        """`(rows, columns)` float64, with NaN for missing values."""
        return self.cells.numbers(self.cells.at(self.rows, columns))

    def ids(self, column: int) -> np.ndarray:
        """Numbers where all are, since millions of distinct names are slow to read."""
        try:
            return self.cells.plain_numbers(self.cells.at(self.rows, [column])[:, 0])
        except ValueError:
            return self.names(column)

    def names(self, column: int, to_end: bool = False) -> np.ndarray:
        """The text of `column` in each row, or all the text from there to the row's end."""
        starts = self.cells.at(self.rows, [column])[:, 0]
        ends = self.cells.firsts[self.rows] + self.cells.widths[self.rows] - 1 if to_end else starts
        texts = self.cells.between(self.cells.starts[starts], self.cells.ends[ends])
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        if len(longest := max(places, key=len)) > MAX_NAME_BYTES:
            raise self.cells.fault(
                self.rows[texts.index(longest)], f"has a name above the limit of {MAX_NAME_BYTES} bytes"
            )
        return np.array([_clean_name(text) for text in places])[[places[text] for text in texts]]


def _clean_name(text: bytes) -> str:
    """One line, with accents composed, so that a name is the same from whichever editor it came."""
    name = re.sub(r" *[\r\n\t]+ *", " ", text.decode().replace('""', '"')).strip(" \0")
    return FORMULA_GUARD.sub("", unicodedata.normalize("NFC", name))
