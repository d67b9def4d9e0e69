"""Numbers as spreadsheets and people spell them."""

import re
from collections.abc import Sequence

import numpy as np

_MISSING = re.compile(
    r"|n/?a|n\.a\.|<na>|null|none|missing|\\n|--?|\?|#n/a|#nv|#name\?|#[a-z/0]+!|-?nan\(\w*\)|-?1\.#(ind|q?nan|inf)0*",
    re.IGNORECASE,
)
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{other}'\u2019 \u00a0\u202f]\d{{3}})+(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
"""By decimal mark, a number with its thousands set apart."""


class BadNumberError(ValueError):
    def __init__(self, place: int, fault: str) -> None:
        super().__init__(fault)
        self.place = place


def is_missing(cell: str) -> bool:
    """An empty cell, or one of the ways to write "no value"."""
    return bool(_MISSING.fullmatch(cell))


def _parse(cell: str, mark: str) -> float | None:
    cell = cell.replace("\N{MINUS SIGN}", "-")
    try:
        return None if "_" in cell else float(cell.replace(mark, "."))
    except ValueError:
        return float(re.sub(rf"[^-\d{mark}]", "", cell).replace(mark, ".")) if _GROUPED[mark].fullmatch(cell) else None


def as_number(cell: str) -> float | None:
    """The value of one cell on its own, with a decimal point or a decimal comma; None for text."""
    number = _parse(cell, ",")
    return _parse(cell, ".") if number is None else number


def are_whole(cells: Sequence[str]) -> bool:
    return all((number := as_number(cell)) is not None and number.is_integer() for cell in cells)


def could_be_thousands(cell: str, separator: str) -> bool:
    return bool(_GROUPED["," if separator == "." else "."].fullmatch(cell.replace("\N{MINUS SIGN}", "-")))


def parse_numbers(cells: Sequence[str], delimiter: str) -> tuple[np.ndarray, str]:
    """The values, with NaN for missing ones, and the decimal mark that all of them must share."""
    mark, is_grouped = _decimal_mark(cells, delimiter)
    values = np.empty(len(cells))
    for place, cell in enumerate(cells):
        if mark == "," and "." in cell and as_number(cell) is not None:
            if not (is_grouped and could_be_thousands(cell, ".")):
                raise BadNumberError(place, "mixes decimal points with the file's decimal commas; use one")
            cell = cell.replace(".", "")
        if (number := _parse(cell, mark)) is None and not is_missing(cell):
            raise BadNumberError(place, "is not a number")
        values[place] = np.nan if number is None else number
    return values, mark


def _decimal_mark(cells: Sequence[str], delimiter: str) -> tuple[str, bool]:
    """The mark, and whether some cell shows for certain that thousands are set apart."""
    commas = [place for place, cell in enumerate(cells) if "," in cell]
    is_grouped = any("." in cells[place] or cells[place].count(",") > 1 for place in commas)
    numbers = (cells[place] for place in commas if as_number(cells[place]) is not None)
    if any(not could_be_thousands(cell, ",") for cell in numbers):
        return ",", is_grouped
    if is_grouped or not (commas := [place for place in commas if as_number(cells[place]) is not None]):
        return ".", is_grouped
    # Semicolons and spaces go with decimal commas, and a fixed three decimals put a comma in every number.
    if delimiter in "; " and len(commas) == sum(not is_missing(cell) for cell in cells):
        return ",", False
    raise BadNumberError(commas[0], "has a comma that could mark decimals or thousands; save plain numbers like 1234.5")
