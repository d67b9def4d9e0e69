"""How the lines of a table divide into cells: by which mark, and around which quotes."""

import csv
import re
from collections.abc import Sequence

from vncore.io.numerals import as_number

DELIMITERS = (";", "\t", ",", "|")
LAYOUT_ROWS = 24
"""The delimiter and the columns of numbers are worked out from this many rows."""
SAMPLE_BYTES = 2**13

QUOTED = re.compile(rb'"(?<![^\s;,|]")(?:[^"]|""){0,4096}+"(?![^\s;,|])')
COMMENT = re.compile(r"#(?!N/A|NV|NAME\?|[A-Z/0]+!)|//|%|```|sep=.?$")
"""Spreadsheet errors start with # too, and are values."""
_SPACED_NAME = re.compile(
    rb'(?<![^\r\n])[ \t]*([A-Za-z\x80-\xff][^\s"]*(?: [A-Za-z\x80-\xff][^\s"]*)+)(?=[ \t]+[-+.\d])'
)
"""Words before the first number, as in "left wing tip 0.1 0.2 0.3"."""


def split_cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = " ".join(line.split())
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if '"' in line else None
    return [cell.strip() for cell in cells or line.split(delimiter)]


def quote_spaced_names(data: bytes) -> bytes:
    return _SPACED_NAME.sub(rb'"\1"', data)


def numeric_columns(cells: Sequence[str]) -> tuple[int, ...]:
    return tuple(column for column, cell in enumerate(cells) if as_number(cell) is not None)


def find_delimiter(data: bytes) -> str:
    """The mark that splits the lines into the most numbers, or " " where runs of white space separate them."""
    flat = QUOTED.sub(lambda match: re.sub(rb"[\r\n]", b" ", match[0]), data[:SAMPLE_BYTES])
    lines = [line.decode(errors="replace") for line in flat.splitlines() if line.strip(b' \t";,|')]
    lines = [line for line in lines if not COMMENT.match(line.lstrip())] or lines
    lines = lines[len(lines) // 2 :][:LAYOUT_ROWS]  # Past any titles.
    marks = [mark for mark in DELIMITERS if mark in "".join(lines)]
    splits = {mark: [split_cells(line, mark) for line in lines] for mark in marks}
    splits = {mark: rows for mark, rows in splits.items() if 2 * sum(len(cells) > 1 for cells in rows) > len(rows)}
    if not splits:
        return " "
    best = max(splits, key=lambda mark: sum(len(numeric_columns(cells)) for cells in splits[mark]))
    # "0,5 1,5 2,5" split at its commas leaves two numbers in one cell.
    garbled = sum(any(_is_garbled(cell) for cell in cells) for cells in splits[best])
    is_aligned = best == "\t" and len(set(map(len, splits[best]))) > 1 == len({len(line.split()) for line in lines})
    return " " if 2 * garbled > len(lines) or is_aligned else best


def _is_garbled(cell: str) -> bool:
    words = cell.replace('"', " ").split()
    return len(words) > 1 and len(numeric_columns(words)) > 1
