"""Match shapes, and transfer labels and keypoints, from Python."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor

from choir.floors import FloorRemover, Standing, is_shipped
from rist.networks.loading import load_matcher
from rist.networks.oriented import OrientedRist
from rist.transfer.covering import covering, digest
from rist.transfer.dense import Match, ShapeMatch, carry, similarity_transform
from rist.transfer.encoded import EncodedShape
from rist.transfer.examples import Example, ExampleSet
from rist.transfer.folder import read_examples
from rist.transfer.inputs import (
    KeypointsLike,
    ValuesLike,
    as_keypoints,
    as_labels,
    distinct_names,
    is_several,
    one_each,
)
from rist.transfer.resemblance import sketch
from vncore.errors import InputError
from vncore.inference.prepare import prepare
from vncore.inference.runner import Array, NetworkRunner, PathLike, ShapeLike, as_array, as_shape, check_finite, like
from vncore.precision import widest_dtype
from vncore.protocols import Correspondence, Matcher

type AnyShape = ShapeLike | EncodedShape


@dataclass(frozen=True)
class Transfer:
    """What a set of examples makes of one target."""

    labels: Array | None
    """One for each row or face; None if no example has labels."""
    confidence: Array
    """The chance that each label is right; without labels, each row's match confidence."""
    shape_confidence: float
    """The mean confidence over the shape's surface."""
    fits: bool
    """False if no example is like the target. Its labels are then guesses, and every confidence is low."""
    followed: dict[str, float]
    """The examples that were matched, by name, with their shares of the vote, largest first."""
    parts: dict[Any, str]
    """For each label that was given out, the example that it follows most."""
    keypoint_names: list[str]
    keypoints: Match | None
    """Where each of `keypoint_names` lies on the target; None if no example has keypoints."""
    keypoint_examples: list[str]
    """The example that each keypoint follows most."""


class MatchModel(NetworkRunner):
    """Any `Matcher`, made to take shapes in any pose, unit and size.

    A shape is an `(N, 3)` array or tensor, the path of a cloud or mesh, or the result of `encode`.
    Results are tensors where the target is a tensor, and otherwise arrays.

    >>> import numpy as np
    >>> from rist.networks.baselines import NearestNeighbor
    >>> source = np.random.default_rng(0).normal(size=(100, 3))
    >>> target = 1000 * source[::-1] + 1e6
    >>> MatchModel(NearestNeighbor()).match(source, target).indices[:3].tolist()
    [99, 98, 97]
    """

    def __init__(self, matcher: Matcher, device: str | torch.device | None = None, shipped: bool = False) -> None:
        """A `shipped` matcher whose orienter cannot tell a floor has the general orienter do that."""
        super().__init__(matcher, device)
        self.matcher = matcher
        orienter = matcher.orienter.network if isinstance(matcher, OrientedRist) else None
        self._floors = FloorRemover(orienter, self.device, shipped)

    def encode(self, shape: AnyShape, name: str = "the shape", floor: bool = True) -> EncodedShape:
        """Encode a shape once, to use it many times.

        `name` is what errors and results call an array. With `floor`, a floor or table top under it is left out.
        """
        if isinstance(shape, EncodedShape):
            return shape
        prepared = (self._floors.prepare if floor else prepare)(as_shape(shape, name))
        with self._inference():
            cloud = self._batch(prepared)
            if isinstance(prepared, Standing) and isinstance(self.matcher, OrientedRist):
                code = self.matcher.encode(cloud, cloud.new_tensor(prepared.up[None]))
            else:
                code = self.matcher.encode(cloud)
            outline = sketch(cloud, code.get("rotation"))
        return EncodedShape(prepared, code, shape.new_empty(0) if isinstance(shape, Tensor) else None, outline)

    def correspond(self, source: EncodedShape, target: EncodedShape) -> Correspondence:
        """The network's own result, between the two shapes' network clouds."""
        with self._inference():
            correspondence = self.matcher.correspond(source.code, target.code)
        check_finite(as_array(correspondence.confidence), target.prepared)
        return correspondence

    def features(self, shape: AnyShape) -> Array:
        """`(N, D)`: what each row is matched by. Pose does not change it. A row without a reading is NaN."""
        shape = self.encode(shape)
        if "features" not in shape.code:
            raise InputError(f"{type(self.matcher).__name__} has no features of single points")
        nearest = shape.prepared.nearest_to_rows
        features = check_finite(as_array(shape.code["features"][0]), shape.prepared)[nearest]
        features[nearest < 0] = float("nan")
        return like(shape.example, features)

    def match(self, source: AnyShape, target: AnyShape) -> ShapeMatch:
        """For each row of the target, the source row that corresponds to it."""
        source, target = self.encode(source, "the source"), self.encode(target, "the target")
        correspondence = self.correspond(source, target)
        indices, confidence, points = carry(
            correspondence, target.prepared, source.prepared, target.prepared.shape.points
        )
        # The target's float type could not hold the positions of a source in survey coordinates.
        exact = None if target.example is None else target.example.to(widest_dtype(target.example))
        as_source = exact
        if exact is not None and source.example is not None and source.example.is_floating_point():
            as_source = exact.to(source.example.dtype)
        match = ShapeMatch(like(target.example, indices), like(target.example, confidence), like(as_source, points))
        match.transform = like(exact, similarity_transform(correspondence, source.prepared, target.prepared))
        return match

    def examples(
        self,
        sources: AnyShape | Sequence[AnyShape],
        labels: ValuesLike | Sequence[ValuesLike | None] | None = None,
        keypoints: KeypointsLike | Sequence[KeypointsLike | None] | None = None,
    ) -> "Examples":
        """Shapes to learn from, with the labels and keypoints of each; or a folder in which those lie beside them."""
        if isinstance(sources, PathLike) and Path(sources).is_dir():
            if labels is not None or keypoints is not None:
                raise InputError(f"{sources} is a folder, so its examples' labels and keypoints must lie in it")
            given: Iterable = read_examples(Path(sources)).values()
        elif is_several(sources):
            shapes = list(cast(Sequence, sources))
            annotations = one_each(labels, len(shapes), "labels"), one_each(keypoints, len(shapes), "keypoints")
            given = zip(shapes, *annotations, strict=True)
        else:
            given = [(sources, labels, keypoints)]
        examples = [self._example(number, *parts) for number, parts in enumerate(given)]
        names = distinct_names([example.name for example in examples])
        return Examples(self, [example._replace(name=name) for example, name in zip(examples, names, strict=True)])

    def _example(
        self, number: int, source: AnyShape, labels: ValuesLike | None, keypoints: KeypointsLike | None
    ) -> Example:
        encoded = self.encode(source, "the source")
        shape = encoded.prepared.shape
        return Example(
            f"source {number}" if shape.name in ("the source", "the shape") else shape.name,
            encoded,
            None if labels is None else encoded.prepared.labels(as_labels(labels, shape)),
            None if keypoints is None else as_keypoints(keypoints, shape),
        )

    def transfer_labels(
        self,
        source: AnyShape | Sequence[AnyShape],
        labels: ValuesLike | Sequence[ValuesLike],
        target: AnyShape,
        per_face: bool = False,
    ) -> Array:
        """A label for each row of the target, or with `per_face` for each face.

        `labels` holds one value of any type per source row or face, or is a label file. Given a list of sources
        and a list of their labels, the target follows those that fit it. A row without a reading gets -1, NaN, ""
        or None.
        """
        result = self.examples(source, labels).transfer(target, per_face).labels
        if result is None:
            raise InputError("there are no labels to transfer")
        return result

    def transfer_keypoints(self, source: AnyShape, keypoints: KeypointsLike, target: AnyShape) -> Match:
        """Where keypoints of the source lie on the target, given `(K, 3)` positions, `(K,)` rows or a file."""
        source = self.encode(source, "the source")
        positions = as_keypoints(keypoints, source.prepared.shape).points
        target = self.encode(target, "the target")
        match = carry(self.correspond(target, source), source.prepared, target.prepared, positions)
        return Match(*(like(target.example, values) for values in match))

    def suggest(self, shapes: Iterable[AnyShape], count: int, labelled: Iterable[AnyShape] = ()) -> list[int]:
        """The places of the `count` shapes most worth labelling, best first, given those `labelled` already."""
        digests, covered = ([digest(self.encode(shape)) for shape in group] for group in (shapes, labelled))
        return covering(digests, count, covered)


class Examples(ExampleSet):
    """Encoded examples, from `MatchModel.examples`."""

    def __init__(self, model: MatchModel, examples: Sequence[Example]) -> None:
        super().__init__(examples, model.correspond)
        self.model = model

    def transfer(self, target: AnyShape, per_face: bool = False) -> Transfer:
        """Label the target's rows, or with `per_face` its faces, and place the keypoints on it."""
        target = self.model.encode(target, "the target")
        outcome, prepared = self.follow(target), target.prepared
        labels: Array | None = None
        if outcome.vote:
            voted, _, confidence = outcome.vote.on(prepared, per_face)
            labels = voted
            if target.example is not None and voted.dtype.kind in "biuf":
                labels = torch.tensor(voted, device=target.example.device)
        else:
            confidence = outcome.fit * outcome.match(target).confidence
        names, keypoints, sources = outcome.keypoints or ([], None, [])
        return Transfer(
            labels=labels,
            confidence=like(target.example, confidence),
            shape_confidence=float(outcome.confidence.mean()),
            fits=outcome.fits,
            followed=outcome.followed,
            parts=outcome.parts,
            keypoint_names=names,
            keypoints=keypoints and Match(*(like(target.example, values) for values in keypoints)),
            keypoint_examples=sources,
        )


def load(name_or_path: str | Path | None = None, device: str | torch.device = "cpu") -> MatchModel:
    """A shipped model by name, such as "chair", or a checkpoint. With neither, the model for all categories."""
    return MatchModel(cast(Matcher, load_matcher(name_or_path).float()), device, is_shipped(name_or_path))
