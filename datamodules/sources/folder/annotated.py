"""One of a user's shapes with its labels and keypoints, reduced to a cloud."""

import re
from collections import Counter
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from vncore import io
from vncore.errors import InputError
from vncore.inference.prepare import prepare
from vncore.io.shape import MIN_POINTS, has_reading
from vncore.io.vocabulary import check_spellings

from ..base import SourceShape, standardize
from .copies import fingerprint
from .layout import Entry


class Annotated(NamedTuple):
    shape: SourceShape
    """Its parts and semantic ids are positions in the two lists below."""
    part_names: list[str]
    keypoint_names: list[str]
    fingerprint: np.ndarray

    @property
    def has_labels(self) -> bool:
        return bool(self.part_names or self.keypoint_names)


def read_annotated(entry: Entry) -> Annotated:
    """Parse each version of the files once per process, however many splits are loaded."""
    statuses = [path.stat() for path in (entry.path, entry.labels, entry.keypoints) if path and path.exists()]
    return _read(entry, tuple((status.st_size, status.st_mtime_ns) for status in statuses))


def number_names(names_by_file: dict[str, list[str]], what: str) -> dict[str, int]:
    """Number a category's part or keypoint names from 0: numbers by value, and words alphabetically."""
    example = {all(map(str.isdecimal, names)): origin for origin, names in names_by_file.items() if names}
    if len(example) > 1:
        raise InputError(f"The {what} of {example[True]} are numbers and those of {example[False]} names; use one kind")
    check_spellings(names_by_file)
    distinct = {name for names in names_by_file.values() for name in names}
    return {name: index for index, name in enumerate(sorted(distinct, key=int if True in example else str))}


@cache
def _read(entry: Entry, _version: object) -> Annotated:
    stored = io.read_shape(entry.path)
    part_names, labels = _read_parts(entry, stored)
    points, parts = _cloud(stored, labels)
    shape = SourceShape(entry.category, entry.name, str(entry.path), points, parts)
    names: list[str] = []
    if entry.keypoints is not None:
        names, positions = io.read_keypoints(entry.keypoints, stored)
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"{entry.keypoints}: more than one keypoint is named {repeated[0]}")
        if stored.triangles is None:
            positions = _nearest(stored.points[has_reading(stored.points)], positions)[1]
        shape = _with_keypoints(shape, parts, positions)
    return Annotated(standardize(shape), part_names, names, fingerprint(stored))


def _cloud(stored: io.Shape, labels: io.Labels) -> tuple[np.ndarray, np.ndarray]:
    """The points that the commands would show a network, in the file's units, and their parts."""
    rows = np.flatnonzero(has_reading(stored.points))
    if stored.triangles is None and 0 < len(rows) < MIN_POINTS:
        return stored.points[rows], labels.values[rows]  # Too few to tell outliers by.
    prepared = prepare(stored)
    points = stored.points[prepared.rows] if prepared.faces is None else prepared.from_unit(prepared.points)
    return points, prepared.labels(labels)


def _nearest(points: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = np.array([np.linalg.norm(points - position, axis=1).argmin() for position in positions])
    return rows, points[rows]


def _with_keypoints(shape: SourceShape, parts: np.ndarray, positions: np.ndarray) -> SourceShape:
    """Keypoints that the sample missed join it, each with its nearest sample's part."""
    rows, found = _nearest(shape.points, positions)
    is_new = (found != positions).any(1)
    parts = np.append(parts, parts[rows[is_new]])
    rows[is_new] = len(shape.points) + np.arange(is_new.sum())
    points = np.concatenate([shape.points, positions[is_new]])
    return replace(shape, points=points, parts=parts, keypoints=dict(enumerate(rows.tolist())))


def _read_parts(entry: Entry, stored: io.Shape) -> tuple[list[str], io.Labels]:
    """Return the part names, and the labels as positions among them, with -1 for unlabelled."""
    if (labels := io.read_labels(entry.labels, stored) if entry.labels else io.own_labels(stored)) is None:
        return [], io.Labels(np.full(len(stored.points), -1))
    distinct, positions = np.unique(labels.values, return_inverse=True)
    is_part = np.array([not re.fullmatch(r"(-\d+)?", name) for name in distinct.astype(str)])
    numbers = np.where(is_part, np.cumsum(is_part) - 1, -1)
    return distinct[is_part].astype(str).tolist(), labels._replace(values=numbers[positions])
