"""Match shapes, and transfer labels and keypoints, from Python."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from rist.transfer.dense import Match, spread_match
from rist.transfer.voting import Vote, vote
from vncore.errors import InputError
from vncore.inference.prepare import Prepared, prepare
from vncore.inference.runner import Array, NetworkRunner, PathLike, ShapeLike, as_array, as_shape, check_finite, like
from vncore.io import Labels, Shape, labels_for, read_keypoints, read_labels
from vncore.io.keypoints import keypoint_positions
from vncore.protocols import Code, Correspondence, Matcher

ValuesLike: TypeAlias = ArrayLike | Tensor | PathLike


class EncodedShape(NamedTuple):
    """Stands in for its shape in any call to the model that encoded it, and saves encoding it again."""

    prepared: Prepared
    code: Code
    example: Tensor | None
    """An empty tensor of the kind that was given, if one was."""


class MatchModel(NetworkRunner):
    """Any `Matcher`, made to take shapes in any pose, unit and size.

    A shape is an `(N, 3)` array or tensor, the path of a cloud or mesh, or the result of `encode`.
    Results are tensors where the target is a tensor, and otherwise arrays.

    >>> from rist.networks.baselines import NearestNeighbor
    >>> source = np.random.default_rng(0).normal(size=(100, 3))
    >>> target = 1000 * source[::-1] + 1e6
    >>> MatchModel(NearestNeighbor()).match(source, target).indices[:3].tolist()
    [99, 98, 97]
    """

    def __init__(self, matcher: Matcher, device: str | torch.device | None = None) -> None:
        super().__init__(matcher, device)
        self.matcher = matcher

    def encode(self, shape: ShapeLike | EncodedShape, name: str = "the shape") -> EncodedShape:
        """Encode a shape once, to use it many times. `name` is what errors call an array."""
        if isinstance(shape, EncodedShape):
            return shape
        prepared = prepare(as_shape(shape, name))
        with self._inference():
            code = self.matcher.encode(self._batch(prepared))
        return EncodedShape(prepared, code, shape.new_empty(0) if isinstance(shape, Tensor) else None)

    def correspond(self, source: EncodedShape, target: EncodedShape) -> Correspondence:
        """The network's own result, between the two shapes' network clouds."""
        with self._inference():
            correspondence = self.matcher.correspond(source.code, target.code)
        check_finite(as_array(correspondence.confidence), target.prepared)
        return correspondence

    def match(self, source: ShapeLike | EncodedShape, target: ShapeLike | EncodedShape) -> Match:
        """For each row of the target, the source row that corresponds to it."""
        source, target = self.encode(source, "the source"), self.encode(target, "the target")
        match = carry(self.correspond(source, target), target, source, target.prepared.shape.points)
        return Match(*(like(target.example, values) for values in match))

    def transfer_labels(
        self,
        source: ShapeLike | EncodedShape | Sequence[ShapeLike | EncodedShape],
        labels: ValuesLike | Sequence[ValuesLike],
        target: ShapeLike | EncodedShape,
        per_face: bool = False,
    ) -> Array:
        """A label for each row of the target, or with `per_face` for each face.

        `labels` holds one value of any type per source row or face, or is a label file. Given a list of sources
        and a list of their labels, the sources vote. A row without a reading gets -1, NaN, "" or None.
        """
        sources, label_sets = _as_lists(source, labels)
        sources = [self.encode(shape, "the source") for shape in sources]
        point_labels = [
            shape.prepared.labels(_as_labels(values, shape.prepared.shape))
            for shape, values in zip(sources, label_sets, strict=True)
        ]
        target = self.encode(target, "the target")
        result = vote([self.correspond(shape, target) for shape in sources], point_labels)
        values = spread_vote(result, target.prepared, per_face).labels
        if target.example is None or values.dtype.kind not in "biuf":
            return values
        return torch.tensor(values, device=target.example.device)

    def transfer_keypoints(
        self, source: ShapeLike | EncodedShape, keypoints: ValuesLike, target: ShapeLike | EncodedShape
    ) -> Match:
        """Where keypoints of the source lie on the target, given `(K, 3)` positions, `(K,)` rows or a file."""
        source = self.encode(source, "the source")
        if isinstance(keypoints, PathLike):
            positions = read_keypoints(os.fspath(keypoints), source.prepared.shape).points
        else:
            positions = keypoint_positions(source.prepared.shape, as_array(keypoints))
        target = self.encode(target, "the target")
        match = carry(self.correspond(target, source), source, target, positions)
        return Match(*(like(target.example, values) for values in match))


def carry(correspondence: Correspondence, start: EncodedShape, end: EncodedShape, positions: np.ndarray) -> Match:
    """Positions on `start`, carried to `end` by `correspond(end, start)`."""
    indices, confidence = as_array(correspondence.indices[0]), as_array(correspondence.confidence[0])
    return spread_match(start.prepared, end.prepared, indices, confidence, positions)


def spread_vote(result: Vote, target: Prepared, per_face: bool = False) -> Vote:
    if per_face and not target.shape.face_count:
        raise InputError(f"{target.shape.name}: has no faces to label")
    return result.at(target.nearest_points(target.shape.face_centers()) if per_face else target.nearest_to_rows)


def _as_lists(source: Any, labels: Any) -> tuple[list, list]:
    first = source[0] if type(source) in (list, tuple) and source else None
    if not (isinstance(first, PathLike | Shape | EncodedShape) or (first is not None and as_array(first).ndim == 2)):
        return [source], [labels]
    if not isinstance(labels, list | tuple | np.ndarray | Tensor) or len(labels) != len(source):
        raise InputError(f"{len(source)} sources need a list of {len(source)} sets of labels")
    return list(source), list(labels)


def _as_labels(labels: ValuesLike, shape: Shape) -> Labels:
    if isinstance(labels, PathLike):
        return read_labels(os.fspath(labels), shape)
    return labels_for(shape, as_array(labels))


def load(name_or_path: str | Path | None = None, device: str | torch.device = "cpu") -> MatchModel:
    """A shipped model by name, such as "chair", or a checkpoint. With neither, the model for all categories."""
    from rist.networks.loading import load_matcher

    return MatchModel(cast(Matcher, load_matcher(name_or_path)), device)
