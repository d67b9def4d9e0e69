"""Label files: one number or name per point, or per face."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vncore.errors import InputError
from vncore.io.columns import ID_NAMES, LABEL_NAMES, ROW_NAMES, find_name, plain_name
from vncore.io.formats.arrays import load_arrays
from vncore.io.label_tables import FACE_NAMES, Listed, read_label_table
from vncore.io.limits import naming, reading
from vncore.io.numerals import are_whole, as_number, is_missing
from vncore.io.reading import open_format
from vncore.io.shape import Shape, has_reading
from vncore.io.vocabulary import usual_spellings

SAME_PLACE = 0.01
"""How far, as a share of the shape's diagonal, rounding may have moved the coordinates that stand beside a label."""
NO_LABEL = -1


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


def own_labels(shape: Shape) -> Labels | None:
    """The `label` field or column of the shape's own file, if it has one."""
    if (column := find_name(list(shape.fields), ("label", "labels"))) is None:
        return None
    values = list(shape.fields.values())[column]
    if values.size == 1:
        return None  # It names the whole shape's category.
    with naming(shape.name):
        return labels_for(shape, _as_numbers_or_names(values))


def read_labels(path: str | Path, shape: Shape) -> Labels:
    """The labels of `shape`, from a text table, an array, or the `label` field of a PLY, PCD or LAS file.

    They are put in the shape's order by their row numbers, ids or coordinates, where the file has any.
    """
    path = Path(path)
    with reading(path):
        if path.suffix.lower() in (".npy", ".npz"):
            listed = Listed(_label_field(load_arrays(path)))
        elif path.suffix.lower() in (".ply", ".pcd", ".las", ".laz"):
            other = open_format(path).shape
            values = _label_field(other.fields)
            listed = Listed(values, positions=other.points if len(values) == len(other.points) else None)
        else:
            listed = read_label_table(path, _counts(shape))
        labels = labels_for(shape, _as_numbers_or_names(listed.values))
        per_face = labels.per_face or (
            plain_name(listed.key_name) in FACE_NAMES and shape.face_count == len(shape.points)
        )
        return Labels(labels.values[_order(listed, shape, per_face)], per_face)


def _counts(shape: Shape) -> set[int]:
    return {len(shape.points), shape.face_count} - {0}


def _label_field(fields: dict[str, np.ndarray]) -> np.ndarray:
    column = find_name(list(fields), LABEL_NAMES)
    if column is None and len(fields) != 1:
        raise InputError(f"has no field named 'label', only {list(fields)}")
    return list(fields.values())[column or 0]


def _as_numbers_or_names(values: np.ndarray) -> np.ndarray:
    distinct, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    if distinct.dtype.kind == "S":
        distinct = np.strings.decode(distinct, "utf-8")
    texts = (distinct.astype(np.int64) if distinct.dtype == bool else distinct).astype(str).tolist()
    numbers = [text for text in texts if not is_missing(text) and text.lower() != "nan"]
    if numbers and are_whole(numbers):
        whole = {text: int(text) if text.isdecimal() else int(as_number(text) or 0) for text in numbers}
        texts = [whole.get(text, NO_LABEL) for text in texts]
    else:
        texts = usual_spellings(texts, counts)
    return np.array(texts)[inverse].reshape(values.shape)


def _order(listed: Listed, shape: Shape, per_face: bool) -> np.ndarray:
    """For each point or face, where its label stands in the file."""
    order = np.arange(len(listed.values))
    if listed.keys is not None:
        try:
            order = _order_by_keys(listed.keys, plain_name(listed.key_name), shape, per_face)
        except InputError:
            if listed.positions is None:
                raise
    if listed.positions is None:
        return order
    return order[_order_by_place(listed.positions[order], shape.face_centers() if per_face else shape.points, shape)]


def _order_by_keys(texts: np.ndarray, name: str, shape: Shape, per_face: bool) -> np.ndarray:
    keys = _as_keys(texts)
    order, places = np.argsort(keys, kind="stable"), np.arange(len(keys))
    column = None if per_face or name == "row" else find_name(list(shape.fields), (name, *ID_NAMES, *ROW_NAMES, "name"))
    if column is not None and name:
        ids = _as_keys(list(shape.fields.values())[column])
        if ids.shape == keys.shape and np.array_equal(ids, keys):
            return places
        if ids.shape == keys.shape and np.array_equal(np.sort(ids), keys[order]) and len(np.unique(ids)) == len(ids):
            return order[np.searchsorted(keys[order], ids)]
    is_numeric = keys.dtype.kind == "f"
    if is_numeric and keys.min() in (0, 1) and (keys[order] - keys.min() == places).all():
        return order
    if name not in ROW_NAMES + FACE_NAMES:
        # Ids that the shape does not have leave only the file's order, which they must not speak against.
        numbers = keys if is_numeric else np.array([float("0" + re.sub(r"\D", "", key)) for key in keys.tolist()])
        if (np.diff(numbers) >= 0).all() or 2 * len(np.unique(numbers)) < len(keys):
            return places
        raise InputError(f"its ids are out of order, and {shape.name} has none like them; sort the file by them")
    absent = np.setdiff1d(places + (is_numeric and keys.min() == 1), keys if is_numeric else [])[0]
    raise InputError(f"its column {name or 'of ids'} does not number the rows of {shape.name}: {absent} is missing")


def _as_keys(values: np.ndarray) -> np.ndarray:
    try:
        return values.astype(np.float64)
    except ValueError:
        return values.astype(str)


def _order_by_place(positions: np.ndarray, points: np.ndarray, shape: Shape) -> np.ndarray:
    order, rows = np.arange(len(points)), np.flatnonzero(has_reading(points))
    if not len(rows):
        return order
    points, is_valid = points[rows], has_reading(positions)
    tolerance = SAME_PLACE * np.linalg.norm(np.ptp(points, axis=0))
    offsets = np.linalg.norm(positions[rows] - points, axis=1) if is_valid[rows].all() else np.full(len(rows), np.inf)
    if not offsets.any():
        return order
    from scipy.spatial import KDTree  # Slow to import.

    distances, nearest = KDTree(positions[is_valid]).query(points, distance_upper_bound=tolerance)
    if np.isfinite(distances).all():
        is_elsewhere = distances < offsets / 2  # Of two rows at one place, each keeps its own label.
        order[rows[is_elsewhere]] = np.flatnonzero(is_valid)[nearest[is_elsewhere]]
    elif not (is_valid[rows].all() and _is_moved_copy(positions[rows], points)):
        stray = rows[np.isinf(distances).argmax()]
        raise InputError(f"its coordinates are not those of {shape.name}: none lies at row {stray} of that shape")
    return order


def _is_moved_copy(positions: np.ndarray, points: np.ndarray) -> bool:
    """Whether these are the same rows in another pose or unit, as before and after `choir orient`."""
    positions, points = positions - positions.mean(0), points - points.mean(0)
    misfit = positions @ np.linalg.lstsq(positions, points)[0] - points
    return bool(np.linalg.norm(misfit, axis=1).max() < SAME_PLACE * np.linalg.norm(np.ptp(points, axis=0)))
