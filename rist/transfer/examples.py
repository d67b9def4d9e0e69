"""Labelled examples, of which each target follows those that fit it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from rist.transfer.classifier import Classifiers
from rist.transfer.dense import Match, carry
from rist.transfer.encoded import Correspond, EncodedShape
from rist.transfer.keypoints import Proposal, settle
from rist.transfer.pose_doubt import pose_trust
from rist.transfer.resemblance import resemblance
from rist.transfer.voting import Vote, distinct_labels, match_costs, vote
from vncore.errors import InputError
from vncore.inference.runner import as_array
from vncore.io import Keypoints
from vncore.io.vocabulary import UNLABELLED, check_spellings, check_vocabularies
from vncore.protocols import Correspondence

VOTERS, KEYPOINT_VOTERS = 10, 6
"""How many examples a target is matched with, however many there are."""
_UNLIKENESS_WEIGHT = 0.4
"""A pair's misfit is its mean cost, plus this much of what its resemblance lacks to 1."""
_LIMIT_SAME_KIND, _LIMIT_UNNAMED, _LIMIT_ONE_NAMED, _LIMIT_OTHER_KIND = 0.5, 0.35, 0.3, 0.22
"""The misfit at which an example is as likely to fit as not, by what the matcher takes the two shapes for."""
_LONE_ALLOWANCE = 0.08
"""Added to the limit for one example, and shared out among more: the best of many fits better by chance alone."""
_FIT_SOFTNESS = 0.02
_LIKELY, _SURE = 0.5, 0.99
"""A target is flagged unless a fit is likely. Examples are refused only if it is sure that they are of one kind."""
_MINGLED = 1 / 3
"""Examples are mingled with others if this share of them is closer to one of those than to any of their own."""
_KEYPOINT_MARGIN = 0.12
"""An example whose mean cost is this far above the best one's is of another kind, and so are its keypoints."""


class Example(NamedTuple):
    name: str
    shape: EncodedShape
    labels: np.ndarray | None
    """One for each of the network's points."""
    keypoints: Keypoints | None


class PlacedKeypoints(NamedTuple):
    names: list[str]
    match: Match
    examples: list[str]
    """The example that each one follows most."""


class Outcome(NamedTuple):
    """What the examples make of one target, at its network's points."""

    closest: Example
    """The example that fits best."""
    correspondences: dict[str, Correspondence]
    """By name, for each example that was matched."""
    fit: float
    """The chance that `closest` is the same kind of thing as the target. Every confidence here includes it."""
    confidence: np.ndarray
    """Of each point's label; without labels, of its match."""
    followed: dict[str, float]
    """Each example's share of the vote, largest first."""
    vote: Vote | None
    parts: dict[Any, str]
    """For each label that was given out, the example that its points follow most."""
    keypoints: PlacedKeypoints | None

    @property
    def fits(self) -> bool:
        return self.fit > _LIKELY

    def match(self, target: EncodedShape) -> Match:
        """Each of the target's rows on the closest example."""
        correspondence, start = self.correspondences[self.closest.name], target.prepared
        return carry(correspondence, start, self.closest.shape.prepared, start.shape.points)


class ExampleSet:
    """Examples with distinct names. Those with neither labels nor keypoints count only if all are so."""

    def __init__(self, examples: Sequence[Example], correspond: Correspond) -> None:
        if not examples:
            raise InputError("there are no examples")
        self.examples, self._correspond = list(examples), correspond
        self._sketches = np.stack([example.shape.sketch for example in examples])
        self._labels = {row: example.labels for row, example in enumerate(examples) if example.labels is not None}
        self._keypointed = [row for row, example in enumerate(examples) if example.keypoints]
        self._voters = list(self._labels) or self._keypointed or list(range(len(examples)))
        own_names = {row: distinct_labels([labels])[0] for row, labels in self._labels.items()}
        self.label_names = distinct_labels(list(own_names.values()))[0] if own_names else np.empty(0)
        groups = self._label_groups(own_names) if len(own_names) > 1 else [0]
        self._classifiers = Classifiers([examples[row].shape for row in self._labels], [*self._labels.values()], groups)

    def _label_groups(self, own_names: dict[int, np.ndarray]) -> list[int]:
        """A number for each labelled example, which is the same for those that shared labels connect.

        Airplanes and chairs need share no label. Chairs with numbers among chairs with names are a mistake.
        """
        rows = list(own_names)
        words = {self.examples[row].name: set(map(str, own_names[row].tolist())) - UNLABELLED for row in rows}
        check_spellings(words)
        meet = [[not first.isdisjoint(second) for second in words.values()] for first in words.values()]
        count, groups = connected_components(np.array(meet))
        if count > 1:
            self._check_kinds_differ(own_names, groups == np.arange(count)[:, None])
        return groups.tolist()

    def _check_kinds_differ(self, own_names: dict[int, np.ndarray], groups: np.ndarray) -> None:
        rows = list(own_names)
        table = resemblance(self._sketches[rows], self._sketches[rows])
        np.fill_diagonal(table, -1)
        for inside in groups:
            across = np.where(inside[:, None] & ~inside, table, -1)
            if (across.max(1) == table.max(1))[inside].mean() >= _MINGLED:
                pair = [rows[place] for place in np.unravel_index(across.argmax(), across.shape)]
                first, second = (self.examples[row].shape for row in pair)
                if _fit(first, second, self._correspond(first, second), across.max(), VOTERS) > _SURE:
                    check_vocabularies({self.examples[row].name: own_names[row] for row in pair})

    def follow(self, target: EncodedShape) -> Outcome:
        likeness = resemblance(target.sketch[None], self._sketches)[0]
        rows = _shortlist(self._voters, likeness, VOTERS if self._labels else 1)
        names = [self.examples[row].name for row in rows]
        matches = [self._correspond(self.examples[row].shape, target) for row in rows]
        fits = [
            _fit(self.examples[row].shape, target, match, likeness[row], len(rows))
            for row, match in zip(rows, matches, strict=True)
        ]
        fit, result, parts = max(fits), None, {}
        if self._labels:
            best = int(np.argmin([float(match_costs(match).mean()) for match in matches]))
            opinion = self._classifiers.opinion(self._voters.index(rows[best]), target, matches[best])
            result, weights = vote(matches, [self._labels[row] for row in rows], opinion)
            trust = fit * pose_trust(target, result.labels)
            result = Vote(result.labels.astype(self.label_names.dtype), result.shares, trust * result.confidence)
            labels, numbers = distinct_labels([result.labels])
            totals = np.zeros((len(labels), len(rows)))
            np.add.at(totals, numbers, weights)
            parts = {label: names[best] for label, best in zip(labels.tolist(), totals.argmax(1), strict=True)}
            confidence, shares = result.confidence, weights.mean(0)
        else:
            confidence, shares = fit * as_array(matches[0].confidence[0]), np.ones(1)
        order = np.argsort(-shares, kind="stable")
        return Outcome(
            closest=self.examples[rows[order[0]]],
            correspondences=dict(zip(names, matches, strict=True)),
            fit=fit,
            confidence=confidence,
            followed={names[place]: float(shares[place]) for place in order},
            vote=result,
            parts=parts,
            keypoints=self._place_keypoints(target, likeness) if self._keypointed else None,
        )

    def _place_keypoints(self, target: EncodedShape, likeness: np.ndarray) -> PlacedKeypoints:
        found = []
        for row in (rows := _shortlist(self._keypointed, likeness, KEYPOINT_VOTERS)):
            name, shape, _, keypoints = self.examples[row]
            assert keypoints is not None
            back = self._correspond(target, shape)
            costs = as_array(match_costs(back))
            match = carry(back, shape.prepared, target.prepared, keypoints.points)
            match = match._replace(confidence=match.confidence * _fit(target, shape, back, likeness[row], len(rows)))
            misfits = costs[shape.prepared.nearest_points(keypoints.points)] + costs.mean()
            found.append((costs.mean(), name, Proposal(keypoints.names, match, misfits)))
        limit = min(cost for cost, _, _ in found) + _KEYPOINT_MARGIN
        kept = [(name, proposal) for cost, name, proposal in found if cost <= limit]
        names, match, followed = settle([proposal for _, proposal in kept], target.prepared)
        return PlacedKeypoints(names, match, [kept[place][0] for place in followed])


def _shortlist(rows: list[int], likeness: np.ndarray, count: int) -> list[int]:
    return [rows[place] for place in np.argsort(-likeness[rows], kind="stable")[:count]]


def _fit(
    source: EncodedShape, target: EncodedShape, correspondence: Correspondence, likeness: float, among: int
) -> float:
    """The chance that two shapes are of one kind, where `among` examples are tried."""
    if source.kind and target.kind:
        limit = _LIMIT_SAME_KIND if source.kind == target.kind else _LIMIT_OTHER_KIND
    else:
        limit = _LIMIT_ONE_NAMED if source.kind or target.kind else _LIMIT_UNNAMED
    misfit = float(match_costs(correspondence).mean()) + _UNLIKENESS_WEIGHT * (1 - float(likeness))
    return float(expit((limit + _LONE_ALLOWANCE / among - misfit) / _FIT_SOFTNESS))
