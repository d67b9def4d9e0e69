"""Which columns or fields hold coordinates and normals."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from vncore.errors import InputError
from vncore.io.shape import Motion

POSITION_NAMES = ("{axis}", "points{number}", "pos{axis}", "position{axis}", "{axis}coord", "{axis}coordinate")
NORMAL_NAMES = ("n{axis}", "normal{axis}", "normals{number}")


def plain_name(name: str) -> str:
    """`"//X [m]"` gives `"x"`."""
    return re.sub(r"[(\[].*|[\W_]", "", name).lower()


def named_columns(names: Sequence[str], patterns: Sequence[str]) -> list[int] | None:
    """Where the x, y and z of the first pattern that is complete lie among `names`."""
    plain = [plain_name(name) for name in names]
    for pattern in patterns:
        wanted = [pattern.format(axis=axis, number=number) for number, axis in enumerate("xyz")]
        if set(wanted) <= set(plain):
            return [plain.index(name) for name in wanted]
    return None


def unit_columns(values: np.ndarray, start: int) -> list[int] | None:
    """The first three adjacent columns from `start` on that hold unit vectors: normals that no header names."""
    for first in range(start, values.shape[1] - 2):
        vectors = values[:, first : first + 3].astype(np.float64)
        lengths = np.linalg.norm(vectors, axis=1)
        is_unit = np.abs(lengths[lengths > 0] - 1) < 0.02
        # Pure colours and one-hot labels have unit length too, but hold only zeros and ones.
        if is_unit.any() and is_unit.mean() > 0.95 and ((vectors < 0) | (vectors % 1 > 0)).any():
            return [first, first + 1, first + 2]
    return None


def _field_names(records: np.ndarray, patterns: Sequence[str]) -> list[str]:
    names = records.dtype.names or ()
    return [names[column] for column in named_columns(names, patterns) or []]


def record_points(records: np.ndarray) -> np.ndarray:
    if not (names := _field_names(records, POSITION_NAMES)):
        raise InputError("has no x, y and z fields")
    return structured_to_unstructured(records[names], np.float64, copy=True)


def record_fields(records: np.ndarray) -> dict[str, np.ndarray]:
    return {name: records[name] for name in records.dtype.names or ()}


def moving_fields(records: np.ndarray) -> list[str]:
    return _field_names(records, POSITION_NAMES) + _field_names(records, NORMAL_NAMES)


def move_records(records: np.ndarray, motion: Motion) -> np.ndarray:
    """A copy with positions moved and normals turned. Integer coordinates become floats; other fields stay."""
    types = {name: records.dtype[name] for name in records.dtype.names or ()}
    for name in moving_fields(records):
        if types[name].kind != "f":
            types[name] = np.dtype("f4").newbyteorder(types[name].byteorder)
    moved = records.astype(list(types.items()))
    for patterns, apply in ((POSITION_NAMES, motion.move), (NORMAL_NAMES, motion.turn)):
        if names := _field_names(records, patterns):
            vectors = apply(structured_to_unstructured(records[names], np.float64))
            for axis, name in enumerate(names):
                moved[name] = vectors[..., axis]
    return moved
