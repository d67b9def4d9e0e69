"""One of a user's shapes with its labels and keypoints, reduced to a cloud."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from vncore import io
from vncore.errors import InputError

from ...shape_set import POINT_COUNT
from ..base import SourceShape, stable_seed, standardize
from .layout import Entry


class Annotated(NamedTuple):
    shape: SourceShape
    """Its parts and semantic ids are positions in the two lists below."""
    part_names: list[str]
    keypoint_names: list[str]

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
    distinct = {name for names in names_by_file.values() for name in names}
    return {name: index for index, name in enumerate(sorted(distinct, key=int if True in example else str))}


@cache
def _read(entry: Entry, _version: object) -> Annotated:
    stored = io.read_shape(entry.path)
    has_reading = np.isfinite(stored.points).all(axis=1)
    # Only PCD has a meaning for NaN: a pixel where the sensor saw nothing.
    if not (has_reading.any() if entry.path.suffix.lower() == ".pcd" else has_reading.all()):
        raise InputError(f"{entry.path}: some points are NaN or infinite")
    part_names, labels = _read_parts(entry, stored)
    if stored.triangles is None:
        points, parts = stored.points[has_reading], labels.values[has_reading]
    else:
        sample = io.sample_surface(stored, POINT_COUNT, np.random.default_rng(stable_seed(entry.name)))
        points, parts = sample.points, sample.labels(labels)
    shape = SourceShape(entry.category, entry.name, str(entry.path), points, parts)
    if entry.keypoints is None:
        return Annotated(standardize(shape), part_names, [])
    keypoints = io.read_keypoints(entry.keypoints, stored)
    if repeated := [name for name in keypoints.names if keypoints.names.count(name) > 1]:
        raise InputError(f"{entry.keypoints}: more than one keypoint is named {repeated[0]}")
    rows = np.array([np.linalg.norm(points - position, axis=1).argmin() for position in keypoints.points])
    if stored.triangles is not None:
        # A mesh's samples miss its keypoints, so these join the cloud, each with its nearest sample's part.
        shape = replace(shape, points=np.concatenate([points, keypoints.points]), parts=np.append(parts, parts[rows]))
        rows = len(points) + np.arange(len(rows))
    shape = replace(shape, keypoints=dict(enumerate(rows.tolist())))
    return Annotated(standardize(shape), part_names, keypoints.names)


def _read_parts(entry: Entry, stored: io.Shape) -> tuple[list[str], io.Labels]:
    """Return the part names, and the labels as positions among them, with -1 for unlabelled."""
    has_label_field = "label" in stored.fields and entry.path.suffix.lower() in (".ply", ".pcd", ".npz")
    if entry.labels is None and not has_label_field:
        return [], io.Labels(np.full(len(stored.points), -1))
    labels = io.read_labels(entry.labels or entry.path, stored)
    distinct, positions = np.unique(labels.values, return_inverse=True)
    is_part = np.array([not (name[:1] == "-" and name[1:].isdecimal()) for name in distinct.astype(str)])
    numbers = np.where(is_part, np.cumsum(is_part) - 1, -1)
    return distinct[is_part].astype(str).tolist(), labels._replace(values=numbers[positions])
