"""Examples as users give them: lists of shapes, labels and keypoints, or a folder."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from rist.transfer.encoded import EncodedShape
from vncore.errors import InputError
from vncore.inference.runner import PathLike, as_array
from vncore.io import Keypoints, Labels, Shape, labels_for, read_keypoints, read_labels
from vncore.io.keypoints import keypoint_positions

type ValuesLike = ArrayLike | Tensor | PathLike | Labels
type KeypointsLike = ArrayLike | Tensor | PathLike | Keypoints | Mapping[str, Any]


def is_several(source: Any) -> bool:
    """Whether this is a list of shapes, and not one shape as a list of points."""
    first = source[0] if type(source) in (list, tuple) and source else None
    return isinstance(first, PathLike | Shape | EncodedShape) or (first is not None and as_array(first).ndim == 2)


def one_each(values: Any, count: int, what: str) -> list:
    if values is None:
        return [None] * count
    if not isinstance(values, list | tuple | np.ndarray | Tensor) or len(values) != count:
        raise InputError(f"{count} sources need a list of {count} sets of {what}")
    return list(values)


def as_labels(labels: ValuesLike, shape: Shape) -> Labels:
    if isinstance(labels, PathLike):
        return read_labels(os.fspath(labels), shape)
    return labels if isinstance(labels, Labels) else labels_for(shape, as_array(labels))


def as_keypoints(keypoints: KeypointsLike, shape: Shape) -> Keypoints:
    if isinstance(keypoints, Keypoints):
        return keypoints
    if isinstance(keypoints, PathLike):
        return read_keypoints(os.fspath(keypoints), shape)
    if isinstance(keypoints, Mapping):
        places = as_array([as_array(place) for place in keypoints.values()])
        return Keypoints([str(name) for name in keypoints], keypoint_positions(shape, places))
    positions = keypoint_positions(shape, as_array(keypoints))
    return Keypoints([str(number) for number in range(len(positions))], positions)


def distinct_names(names: list[str]) -> list[str]:
    """A file that is given twice counts twice, as `a.ply` and `a.ply (2)`."""
    return [name if count == 1 else f"{name} ({count})" for name, count in numbered(names)]


def numbered(names: list[str]) -> list[tuple[str, int]]:
    """Each name, and how often it has occurred up to there."""
    counts: dict[str, int] = {}
    result = []
    for name in names:
        counts[name] = counts.get(name, 0) + 1
        result.append((name, counts[name]))
    return result
