"""Keypoint files: one per row, as x, y and z or as a row of the shape, with or without a name."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from vncore.errors import InputError
from vncore.io.cells import read_text
from vncore.io.columns import ROW_NAMES, Columns, find_name
from vncore.io.coordinates import column_names, find_position, read_positions, speaks_of_coordinates
from vncore.io.delimiters import numeric_columns, quote_spaced_names
from vncore.io.formats.arrays import load_arrays
from vncore.io.limits import check_keypoint_count, reading
from vncore.io.numerals import is_missing
from vncore.io.shape import Shape, has_reading
from vncore.io.table import Table
from vncore.io.unnamed import is_whole

NAME_COLUMNS = ("name", "keypoint", "landmark", "label", "semanticid", "id")
MARGIN = 0.25
"""How far outside a shape's box a keypoint may lie, as a share of the box's diagonal."""


class Keypoints(NamedTuple):
    names: list[str]
    """As in the file, or "0", "1", ... where it has none."""
    points: np.ndarray
    """`(K, 3)` float64, in the shape's own coordinates."""


def keypoint_positions(shape: Shape, keypoints: np.ndarray) -> np.ndarray:
    """`(K, 3)` positions, given either those or `(K,)` rows of the shape."""
    if keypoints.dtype.kind not in "fiu" or keypoints.shape[1:] not in ((), (3,)) or not keypoints.ndim:
        raise InputError(f"the keypoints have shape {keypoints.shape}; expected (K, 3) positions or (K,) rows")
    check_keypoint_count(len(keypoints))
    if keypoints.ndim == 1:
        is_row = (keypoints >= 0) & (keypoints < len(shape.points)) & (keypoints == keypoints.round())
        if not is_row.all():
            wrong, last = keypoints[is_row.argmin()], len(shape.points) - 1
            raise InputError(f"keypoint row {wrong:g} is not a row of {shape.name}, which has 0 to {last}")
        keypoints = shape.points[keypoints.astype(np.int64)]
    valid = shape.points[has_reading(shape.points)]
    low, high = valid.min(0, initial=np.inf), valid.max(0, initial=-np.inf)
    margin = MARGIN * np.linalg.norm(high - low)
    is_near = ((keypoints >= low - margin) & (keypoints <= high + margin)).all(1)
    if not is_near.all():
        position = keypoints[is_near.argmin()].tolist()
        raise InputError(f"the keypoint at {position} is not on {shape.name}; use the same units and pose")
    return keypoints.astype(np.float64)


def read_keypoints(path: str | Path, shape: Shape) -> Keypoints:
    """The keypoints of `shape`, from a text table or an array. Rows of the shape count from 0."""
    path = Path(path)
    with reading(path):
        names, values = ([], _only_array(path)) if path.suffix.lower() in (".npy", ".npz") else _parse(path)
        points = keypoint_positions(shape, values)
    return Keypoints([name or str(row) for row, name in enumerate(names or [""] * len(points))], points)


def _only_array(path: Path) -> np.ndarray:
    arrays = load_arrays(path)
    if "keypoints" not in arrays and len(arrays) != 1:
        raise InputError(f"holds the arrays {list(arrays)}; name one of them 'keypoints'")
    return arrays.get("keypoints", next(iter(arrays.values())))


def _is_header(cells: list[str]) -> bool:
    has_index = find_name(cells, ROW_NAMES) is not None and not any(map(is_missing, filter(None, cells)))
    return speaks_of_coordinates(cells) or (has_index and not numeric_columns(cells))


def _parse(path: Path) -> tuple[list[str], np.ndarray]:
    table = Table(data := read_text(path)[0])
    if table.delimiter == " ":
        table = Table(quote_spaced_names(data), " ")
    numeric = table.skip_to_numbers(_is_header)
    check_keypoint_count(len(table.rows))
    names = column_names(table)
    if len(numeric) >= 3 or speaks_of_coordinates(table.header):
        columns = _numbered_position(table, names, numeric) or find_position(table, names, numeric)
        values = read_positions(table, columns)
    else:
        columns = (_index_column(table, names, numeric),)
        table.settle_rows(columns)
        values = table.numbers(columns)
    if (is_absent := ~np.isfinite(values).all(1)).any():
        raise table.cells.fault(table.rows[is_absent.argmax()], "lacks a number; complete or delete it")

    others = [column for column in range(table.width()) if column not in columns]
    name = find_name(names, NAME_COLUMNS)
    if name not in others:
        texts = [column for column in others if column not in numeric]
        whole = [column for column in others if column in numeric and is_whole(table.sample([column])[:, column])]
        name = next(iter(texts + whole), None)
    return [] if name is None else table.names(name).tolist(), values if len(columns) == 3 else values[:, 0]


def _numbered_position(table: Table, names: list[str], numeric: tuple[int, ...]) -> Columns:
    """Without names, four columns that start with distinct whole numbers are an id and a position."""
    if len(numeric) < 3 or speaks_of_coordinates(names or table.header):
        return ()
    sample = table.sample(numeric)[:, numeric]
    ids, rest = sample[:, 0], sample[:, 1:]
    if not is_whole(ids) or is_whole(rest[:, -1]) or len(np.unique(ids)) < len(ids):
        return ()
    if len(numeric) == 3 and len(ids) > 1 and (np.diff(ids) == 1).all():
        raise InputError("seems to hold ids and only two coordinates; if not, add a header row: x,y,z")
    return numeric[1:4] if len(numeric) > 3 else ()


def _index_column(table: Table, names: list[str], numeric: tuple[int, ...]) -> int:
    if (named := find_name(names, ROW_NAMES)) is not None and (named in numeric or not numeric):
        return named
    if len(numeric) == 1 and table.width() <= 2 + bool(names):
        return numeric[0]
    if numeric == (0, 1) and table.width() == 2:
        ids = table.sample([0])[:, 0]
        if len(ids) > 1 and ids[0] in (0, 1) and (np.diff(ids) == 1).all():
            return 1
    raise table.cells.fault(table.rows[0], "does not hold x, y and z, nor one row number in a column headed 'row'")
