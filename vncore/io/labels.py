"""Label files: one number or name per point, or per face."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vncore.errors import InputError
from vncore.io.columns import plain_name
from vncore.io.formats.arrays import load_arrays
from vncore.io.limits import reading
from vncore.io.reading import FORMATS
from vncore.io.shape import Shape
from vncore.io.table import Table, are_row_numbers, are_whole, as_number

LABEL_NAMES = ("label", "labels", "part", "parts", "partid", "partname", "class", "classification", "segment", "seg")
MAX_TITLE_ROWS = 5
UNLABELLED = {"-1", "nan", "None", ""}
LABELS_SHOWN = 4


class Labels(NamedTuple):
    values: np.ndarray
    """One per point or per face. From a file: int64, or strings."""
    per_face: bool = False


def labels_for(shape: Shape, values: np.ndarray) -> Labels:
    """Tell by their count whether `values` label the points or the faces. Where the counts agree, the points."""
    if values.ndim == 2 and 1 in values.shape:
        values = values.ravel()
    if values.ndim != 1:
        raise InputError(f"the labels have shape {values.shape}; expected one per point")
    if len(values) not in _counts(shape):
        has = f"vertices and {shape.face_count:,} faces" if shape.face_count else "points"
        raise InputError(f"there are {len(values):,} labels, but {shape.name} has {len(shape.points):,} {has}")
    return Labels(values, per_face=len(values) != len(shape.points))


def read_labels(path: str | Path, shape: Shape) -> Labels:
    """The labels of `shape`, from a text table, an NPY or NPZ array, or the `label` field of a PLY or PCD file."""
    path = Path(path)
    with reading(path):
        if path.suffix.lower() in (".npy", ".npz"):
            values = _label_field(load_arrays(path))
        elif path.suffix.lower() in (".ply", ".pcd"):
            values = _label_field(FORMATS[path.suffix.lower()](path).shape.fields)
        else:
            values = _table_labels(Table(path), _counts(shape))
        return labels_for(shape, _as_numbers_or_names(values))


def check_vocabularies(labels: Mapping[str, np.ndarray]) -> None:
    """Refuse sources, given by name, whose labels cannot be meant as the same parts."""
    used = {name: set(map(_label_text, set(values.tolist()))) - UNLABELLED for name, values in labels.items()}
    spellings: dict[str, tuple[str, str]] = {}
    for name, vocabulary in used.items():
        for label in sorted(vocabulary):
            other, spelling = spellings.setdefault(_plain_label(label), (name, label))
            if spelling != label and other != name:
                raise InputError(f"{other} has the label {spelling!r} and {name} has {label!r}; spell them alike")
    # A source may lack some parts, so it is enough that a chain of shared labels joins all of them.
    pending = {name: vocabulary for name, vocabulary in used.items() if vocabulary}
    first = next(iter(pending), "")
    known = set(pending.get(first, ()))
    while joined := [name for name, vocabulary in pending.items() if vocabulary & known]:
        known.update(*map(pending.pop, joined))
    for name, vocabulary in pending.items():
        theirs, ours = (", ".join(sorted(names)[:LABELS_SHOWN]) for names in (vocabulary, used[first]))
        raise InputError(f"the labels of {name} ({theirs}) and of {first} ({ours}) have none in common")


def _label_text(value: object) -> str:
    return str(int(value) if isinstance(value, float | bool) and float(value).is_integer() else value)


def _plain_label(label: str) -> str:
    return label if as_number(label) is not None else re.sub(r"[-_\s]", "", label).casefold()


def _counts(shape: Shape) -> set[int]:
    return {len(shape.points), shape.face_count} - {0}


def _label_field(fields: dict[str, np.ndarray]) -> np.ndarray:
    named = [values for name, values in fields.items() if plain_name(name).removeprefix("scalar") in LABEL_NAMES]
    if not named and len(fields) != 1:
        raise InputError(f"has no field named 'label', only {list(fields)}")
    return (named or list(fields.values()))[0]


def _as_numbers_or_names(values: np.ndarray) -> np.ndarray:
    distinct, inverse = np.unique(values, return_inverse=True)
    texts = (distinct.astype(np.int64) if distinct.dtype == bool else distinct).astype(str).tolist()
    if are_whole(texts):
        texts = [int(text) if text.isdecimal() else int(as_number(text) or 0) for text in texts]
    return np.array(texts)[inverse].reshape(values.shape)


def _table_labels(table: Table, counts: set[int]) -> np.ndarray:
    last = table.cells(table.rows[-1])
    if len(table.rows) == 1 and len(last) in counts:
        return np.array(last)
    if table.delimiter == " " and as_number(last[0]) is None:
        table.delimiter = "\t"  # The spaces belong to names such as "leg 1".
    _skip_titles(table, counts)
    column = _label_column(table)
    if column is None:
        return np.array([table.lines[row].strip().removeprefix('"').removesuffix('"') for row in table.rows])
    values = np.array([cells[0] for cells in table.texts([column])])
    if (values == "").any():
        raise InputError(f"line {table.rows[(values == '').argmax()] + 1} has no label")
    return values


def _skip_titles(table: Table, counts: set[int]) -> None:
    sample = table.sample()
    headers = [
        row
        for row, cells in enumerate(sample[:MAX_TITLE_ROWS])
        if set(map(plain_name, cells)) & {*LABEL_NAMES} and all(as_number(cell) is None for cell in cells)
    ]
    if headers and sample.count(sample[headers[-1]]) == 1:
        del table.rows[: headers[-1] + 1]
    elif all(as_number(cells[0]) is not None for cells in sample[MAX_TITLE_ROWS:] or sample[-1:]):
        table.skip_to_numbers()
    if not table.rows:
        raise InputError("holds a header but no labels")
    # Among names, a title shows only by being one row too many, and unlike any other.
    for extra in sorted(len(table.rows) - count for count in counts):
        if 0 < extra <= MAX_TITLE_ROWS and len(table.rows) not in counts:
            titles = {table.lines[row] for row in table.rows[:extra]}
            is_text = not any(as_number(table.cells(row)[0]) is not None for row in table.rows[:extra])
            if is_text and titles.isdisjoint(table.lines[row] for row in table.rows[extra:]):
                del table.rows[:extra]


def _label_column(table: Table) -> int | None:
    """The column headed `label`, or the one that holds neither row numbers nor coordinates. None: the whole line."""
    sample = table.sample()
    width = min(map(len, sample))
    if width == 1:
        return None
    if (named := table.column_named(LABEL_NAMES)) is not None:
        return named
    candidates = []
    for column in range(width):
        cells = [row[column] for row in sample]
        is_measurement = all(as_number(cell) is not None for cell in cells) and not are_whole(cells)
        if any(cells) and not is_measurement and not are_row_numbers(cells):
            candidates.append(column)
    if len(candidates) != 1:
        raise InputError(f"has {width} columns; add a header row that names one of them 'label'")
    return candidates[0]
