"""Text as rows of cells. Each cell is known by its place in the bytes, so numbers can be replaced and all else kept."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vncore.errors import InputError
from vncore.io.limits import check_values
from vncore.io.numerals import BadNumberError, parse_numbers

type Row = int | np.integer

SPACE, QUOTE = ord(" "), ord('"')
LONGEST_NUMBER = 40
CELLS_AT_ONCE = 2**18
FLOAT32_DIGITS, FLOAT64_DIGITS = 9, 17
SIGN_AND_POINT = 2
COMMENTS = re.compile(rb"#[^\r\n]*")


def read_text(path: Path) -> tuple[bytes, str]:
    """A file's text as UTF-8 without a byte order mark, and its encoding. Bytes of other code pages pass through."""
    data = path.read_bytes()
    encoding = json.detect_encoding(data)
    return _recode(data, encoding, "utf-8"), encoding


def write_text(path: Path, data: bytes, encoding: str) -> None:
    path.write_bytes(_recode(data, "utf-8", encoding))


def _recode(data: bytes, old: str, new: str) -> bytes:
    return data if old == new else data.decode(old, "surrogateescape").encode(new, "surrogateescape")


def cover(data: bytes, pattern: re.Pattern[bytes], filler: bytes = b" ") -> bytes:
    """`data` at its own length, with each match overwritten."""
    return pattern.sub(lambda match: filler * len(match[0]), data)


def _places(is_wanted: np.ndarray, per_value: int = 1) -> np.ndarray:
    check_values(int(np.count_nonzero(is_wanted)) // per_value)
    return np.flatnonzero(is_wanted).astype(np.int32)


def _words(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    is_filled = np.zeros(len(codes) + 2, bool)
    np.greater(codes, SPACE, out=is_filled[1:-1])
    edges = _places(is_filled[1:] != is_filled[:-1], per_value=2)
    return edges[::2], edges[1::2]


class Cells:
    """The lines that are not blank. Cells are numbered through the text: row `r` has `widths[r]` from `firsts[r]`.

    With `delimiter` " ", runs of white space separate them. Breaks and delimiters are looked for in `outline`,
    which is `data` with any comments or quoted text covered.
    """

    def __init__(self, data: bytes, delimiter: str = " ", outline: bytes | None = None, lines_above: int = 0) -> None:
        self.data, self.delimiter, self._lines_above = data, delimiter, lines_above
        self.decimal_mark = "."
        """As in the numbers that were read so far."""
        self._codes = np.frombuffer(data + bytes(LONGEST_NUMBER), np.uint8)
        codes = np.frombuffer(data if outline is None else outline, np.uint8)
        is_break = (codes == ord("\n")) | (codes == ord("\r"))
        if delimiter == " ":
            self.starts, self.ends = _words(codes)
            bounds = np.searchsorted(self.starts, _places(is_break))
        else:
            marks = _places(is_break | (codes == ord(delimiter)))
            self.starts, self.ends = np.insert(marks + 1, 0, 0), np.append(marks, np.int32(len(data)))
            bounds = np.flatnonzero(is_break[marks]) + 1
            self._strip_spaces()
        bounds = np.concatenate([[0], bounds, [len(self.starts)]])
        firsts, widths = bounds[:-1], np.diff(bounds)
        is_filled, is_single = widths > 1, widths == 1
        is_filled[is_single] = self.lengths(firsts[is_single]) > 0
        self.firsts, self.widths = firsts[is_filled], widths[is_filled]

    def _strip_spaces(self) -> None:
        is_padded = (self._codes[self.starts] <= SPACE) | (self._codes[self.ends - 1] <= SPACE)
        if len(padded := np.flatnonzero(is_padded & (self.ends > self.starts))):
            starts, ends = self.starts[padded], self.ends[padded]
            word_starts, word_ends = _words(self._codes)
            following = np.append(word_starts, np.int32(len(self.data)))[np.searchsorted(word_ends, starts, "right")]
            preceding = np.append(word_ends, np.int32(0))[np.searchsorted(word_starts, ends) - 1]
            self.starts[padded] = starts = following.clip(starts, ends)
            self.ends[padded] = preceding.clip(starts, ends)

    def strip_quotes(self) -> None:
        is_quoted = (self._codes[self.starts] == QUOTE) & (self._codes[self.ends - 1] == QUOTE)
        is_quoted &= self.ends - self.starts > 1
        self.starts, self.ends = self.starts + is_quoted, self.ends - is_quoted

    def __len__(self) -> int:
        return len(self.firsts)

    def lengths(self, cells: np.ndarray) -> np.ndarray:
        return self.ends[cells] - self.starts[cells]

    def line_number(self, cell: int) -> int:
        above = self.data[: self.starts[cell]]
        return self._lines_above + above.count(b"\n") + above.count(b"\r") - above.count(b"\r\n") + 1

    def raw_line(self, row: Row) -> bytes:
        start, end = self.starts[self.firsts[row]], self.ends[self.firsts[row] + self.widths[row] - 1]
        start, end = start - (self._codes[start - 1] == QUOTE), end + (self._codes[end] == QUOTE)
        return self.data[start:end]

    def line(self, row: Row) -> str:
        """For messages and headers, where bytes that are not UTF-8 do no harm."""
        return self.raw_line(row).decode(errors="replace")

    def row(self, row: Row) -> list[str]:
        return self.texts(slice(self.firsts[row], self.firsts[row] + self.widths[row]))

    def texts(self, cells: np.ndarray | slice) -> list[str]:
        return [text.decode(errors="replace").strip() for text in self.between(self.starts[cells], self.ends[cells])]

    def between(self, starts: np.ndarray, ends: np.ndarray) -> list[bytes]:
        data = self.data
        return [data[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]

    def fault(self, row: Row, fault: str) -> InputError:
        return InputError(f"line {self.line_number(self.firsts[row])} {fault}: {self.line(row)[:60]!r}")

    def at(self, rows: np.ndarray, columns: Iterable[int]) -> np.ndarray:
        """`(rows, columns)`: the cells' numbers."""
        places = np.fromiter(columns, np.int64)
        if (is_short := self.widths[rows] <= places.max()).any():
            raise self.fault(rows[is_short.argmax()], "has too few values")
        return self.firsts[rows, None] + places

    def prefixes(self, cells: np.ndarray, length: int) -> np.ndarray:
        """The first `length` bytes of each cell, as fixed-width strings."""
        codes = sliding_window_view(self._codes, length)[self.starts[cells]]
        codes *= np.arange(length, dtype=np.int32) < self.lengths(cells)[:, None]
        return codes.view(f"S{length}")[:, 0]

    def plain_numbers(self, cells: np.ndarray) -> np.ndarray:
        """Raises `ValueError` unless each cell is a number as Python spells it."""
        values = np.empty(len(cells))
        for start in range(0, len(cells), CELLS_AT_ONCE):
            some = cells[start : start + CELLS_AT_ONCE]
            if not 0 < (length := int(self.lengths(some).max())) <= LONGEST_NUMBER:
                raise ValueError("a cell is too short or too long")
            values[start : start + CELLS_AT_ONCE] = self.prefixes(some, length).astype(np.float64)
        return values

    def numbers(self, cells: np.ndarray) -> np.ndarray:
        """Float64 in the shape of `cells`, with NaN for missing values."""
        try:
            return self.plain_numbers(cells.ravel()).reshape(cells.shape)
        except ValueError:  # Other spellings, and a fault whose line must be named, take the slow way.
            return self._spelled_numbers(cells.ravel()).reshape(cells.shape)

    def _spelled_numbers(self, cells: np.ndarray) -> np.ndarray:
        texts = self.texts(cells)
        try:
            values, mark = parse_numbers(texts, self.delimiter)
        except BadNumberError as error:
            line = self.line_number(cells[error.place])
            raise InputError(f"line {line}: {texts[error.place][:40]!r} {error}") from None
        self.decimal_mark = mark if mark == "," else self.decimal_mark
        return values

    def integers(self, cells: np.ndarray) -> np.ndarray:
        """Int64, read up to the end of each cell or to a slash, as in OBJ's `12/7/3`."""
        places = self.starts[cells].astype(np.int64)
        is_negative = self._codes[places] == ord("-")
        places += is_negative
        values, is_open = np.zeros(len(cells), np.int64), np.ones(len(cells), bool)
        for _ in range(FLOAT64_DIGITS):
            digits = self._codes[places] - np.uint8(ord("0"))
            is_open &= digits <= 9
            if not is_open.any():
                break
            values = np.where(is_open, 10 * values + digits, values)
            places += is_open
        values[is_negative] *= -1
        has_ended = (places == self.ends[cells]) | (self._codes[places] == ord("/"))
        if len(odd := np.flatnonzero(~has_ended | (places == self.starts[cells] + is_negative))):
            numbers = self.numbers(cells[odd])
            if (is_wrong := (numbers != numbers.round()) | ~(np.abs(numbers) < 10.0**FLOAT64_DIGITS)).any():
                raise InputError(f"line {self.line_number(cells[odd[is_wrong.argmax()]])} lacks a whole number")
            values[odd] = numbers
        return values

    def updated(self, updates: Iterable[tuple[np.ndarray, np.ndarray]]) -> bytes:
        """The text, with new numbers in some cells. They get as many digits as the old ones had, and at least nine."""
        pairs = [(cells.ravel(), update.ravel()) for cells, update in updates]
        cells, values = (np.concatenate(arrays) for arrays in zip(*pairs, strict=True))
        order = np.argsort(cells, kind="stable")
        order = order[~np.isnan(values[order])]
        cells, values = cells[order], values[order]
        digits = np.clip(self.lengths(cells).max(initial=0) - SIGN_AND_POINT, FLOAT32_DIGITS, FLOAT64_DIGITS)
        gap_starts, parts = np.insert(self.ends[cells], 0, 0), []
        for start in range(0, len(cells), CELLS_AT_ONCE):
            some = slice(start, min(start + CELLS_AT_ONCE, len(cells)))
            pieces = [b""] * (2 * len(cells[some]))
            pieces[::2] = self.between(gap_starts[some], self.starts[cells[some]])
            pieces[1::2] = self._spell(cells[some], values[some], digits)
            parts.append(b"".join(pieces))
        return b"".join([*parts, self.data[gap_starts[-1] :]])

    def _spell(self, cells: np.ndarray, values: np.ndarray, digits: int) -> list[bytes]:
        text = (b"%%.%dg " % digits * len(values)) % tuple(values.tolist())
        numbers = text.replace(b".", self.decimal_mark.encode()).split()
        if self.decimal_mark == self.delimiter:
            for place in np.flatnonzero(self._codes[self.ends[cells]] != QUOTE).tolist():
                numbers[place] = b'"%s"' % numbers[place]
        return numbers
