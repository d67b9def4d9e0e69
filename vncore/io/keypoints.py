"""Keypoint files: one per row, as x, y and z or as a row of the shape, with or without a name."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vncore.errors import InputError
from vncore.io.formats.arrays import load_arrays
from vncore.io.limits import reading
from vncore.io.shape import Shape
from vncore.io.table import Table, are_whole

NAME_COLUMNS = ("name", "keypoint", "landmark", "label", "semanticid", "id")
INDEX_COLUMNS = ("index", "vertex", "point", "row", "pointindex", "vertexindex")
MAX_KEYPOINTS = 100_000
SPACED_NAME = re.compile(r'^\s*([^\W\d][^\s"]*(?: [^\W\d][^\s"]*)+)(?=\s+[-+.\d])')
"""Words before the first number, as in "left wing tip 0.1 0.2 0.3"."""


class Keypoints(NamedTuple):
    names: list[str]
    """As in the file, or "0", "1", ... where it has none."""
    points: np.ndarray
    """`(K, 3)` float64, in the shape's own coordinates."""


def keypoint_positions(shape: Shape, keypoints: np.ndarray) -> np.ndarray:
    """`(K, 3)` positions, given either those or `(K,)` rows of the shape."""
    if keypoints.dtype.kind not in "fiu" or keypoints.shape[1:] not in ((), (3,)) or not keypoints.ndim:
        raise InputError(f"the keypoints have shape {keypoints.shape}; expected (K, 3) positions or (K,) rows")
    if not 0 < len(keypoints) <= MAX_KEYPOINTS:
        raise InputError(f"there are {len(keypoints):,} keypoints; the limit is 1 to {MAX_KEYPOINTS:,}")
    if keypoints.ndim == 1:
        is_row = (keypoints >= 0) & (keypoints < len(shape.points)) & (keypoints == keypoints.round())
        if not is_row.all():
            wrong, last = keypoints[is_row.argmin()], len(shape.points) - 1
            raise InputError(f"keypoint row {wrong:g} is not a row of {shape.name}, which has 0 to {last}")
        keypoints = shape.points[keypoints.astype(np.int64)]
    valid = shape.points[np.isfinite(shape.points).all(1)]
    low, high = valid.min(0, initial=np.inf), valid.max(0, initial=-np.inf)
    margin = np.linalg.norm(high - low) / 4
    is_near = ((keypoints >= low - margin) & (keypoints <= high + margin)).all(1)
    if not is_near.all():
        position = keypoints[is_near.argmin()].tolist()
        raise InputError(f"the keypoint at {position} is not on {shape.name}; use the same units and pose")
    return keypoints.astype(np.float64)


def read_keypoints(path: str | Path, shape: Shape) -> Keypoints:
    """The keypoints of `shape`, from a text table or an NPY array. Rows of the shape count from 0."""
    path = Path(path)
    with reading(path):
        names, values = ([], load_arrays(path)["arr_0"]) if path.suffix.lower() == ".npy" else _parse(Table(path))
        points = keypoint_positions(shape, values)
    return Keypoints([name or str(row) for row, name in enumerate(names or [""] * len(points))], points)


def _parse(table: Table) -> tuple[list[str], np.ndarray]:
    if table.delimiter == " ":
        table.lines = [SPACED_NAME.sub(r'"\1"', line) for line in table.lines]
    numeric = table.skip_to_numbers()
    index = table.column_named(INDEX_COLUMNS)
    if len(numeric) >= 3 or not numeric or table.named_coordinates():
        columns = table.coordinate_columns(numeric)
        if len(numeric) > 3 and not table.named_coordinates():
            ids, last = ([cells[0] for cells in table.texts([numeric[column]])] for column in (0, 3))
            columns = list(numeric[1:4]) if are_whole(ids) and not are_whole(last) else columns
        values = table.numbers(columns)
    else:
        columns = [index if index is not None and index in numeric else numeric[-1]]
        values = table.numbers(columns)[:, 0]
    others = [column for column in range(min(map(len, table.sample()))) if column not in columns]
    name = table.column_named(NAME_COLUMNS)
    if name not in others:
        texts = [column for column in others if column not in numeric]
        whole = [column for column in others if are_whole([cells[column] for cells in table.sample()])]
        name = next(iter(texts + whole), None)
    return [] if name is None else [cells[0] for cells in table.texts([name])], values
