"""Several labelled examples vote on each target point, each by how well it fits there."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rist.transfer.dense import presence
from vncore.errors import InputError
from vncore.inference.prepare import Prepared
from vncore.inference.runner import as_array
from vncore.protocols import Correspondence
from vncore.voting import label_shares, part_sizes, pooled, without_specks

FOLLOWING_COST = 0.08
"""An example counts e times less when its cost at a point, plus its mean cost, is this much higher."""
_UNSURE_COST = 0.4
"""The cost of a match of no confidence, for a matcher that gives no costs of its own."""
_WITNESS_COST = 0.25
"""As `FOLLOWING_COST`, for counting how many examples stand behind a label."""
_OPINION_SHARE = 0.5
_NEARLY_ALL = 0.98
"""A part is optional unless the examples that have it hold this share of the weight."""
_LEAST_DISSENT = 0.003
_BASE, _SHARE, _AGREEMENT_AROUND, _COST, _MEAN_COST, _ALONE = -1.41, 4.35, 0.39, -1.54, -4.77, -0.11
"""The log-odds that a label is right: a logistic regression on train and val shapes, with 1, 3 and 10 examples."""


class Vote(NamedTuple):
    labels: np.ndarray
    shares: np.ndarray
    """The winning label's share of the vote."""
    confidence: np.ndarray
    """The chance that the label is right."""

    def on(self, target: Prepared, per_face: bool = False) -> "Vote":
        """From the network's points to the target's rows or faces.

        A row without a reading gets no share and no confidence, and the label -1, NaN, "" or None, by its type.
        """
        if per_face and not target.shape.face_count:
            raise InputError(f"{target.shape.name}: has no faces to label")
        positions = target.shape.face_centers() if per_face else target.shape.points
        points = target.nearest_points(positions) if per_face else target.nearest_to_rows
        labels, kind = self.labels, self.labels.dtype.kind
        if (points < 0).any() and kind in "biu":
            labels = np.append(labels.astype(labels.dtype if kind == "i" else np.int64), np.int8(-1))
        elif (points < 0).any():
            labels = np.append(labels, np.array("" if kind in "SUT" else None, labels.dtype))
        confidence = self.confidence[points] * presence(target, positions, points)
        return Vote(labels[points], np.append(self.shares, 0)[points], confidence)


class Opinion(NamedTuple):
    """A vote that comes from no single example."""

    names: np.ndarray
    shares: Tensor
    """`(M, len(names))`."""


def distinct_labels(labels: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The sorted values in several sets of labels, and the place among them of each label."""
    try:
        return np.unique(np.concatenate(labels), return_inverse=True)
    except TypeError:
        raise InputError("the labels cannot be compared with each other; use only numbers or only names") from None


def match_costs(correspondence: Correspondence) -> Tensor:
    """`(M,)` for a correspondence of one pair."""
    costs = correspondence.costs
    return (_UNSURE_COST * (1 - correspondence.confidence) if costs is None else costs)[0]


def vote(
    correspondences: Sequence[Correspondence], example_labels: Sequence[np.ndarray], opinion: Opinion | None = None
) -> tuple[Vote, np.ndarray]:
    """The vote on each of the target's M network points, and how much each of the E examples counted there `(M, E)`."""
    neighbors = correspondences[0].neighbors

    def smoothed(values: Tensor) -> Tensor:
        return values if neighbors is None else pooled(values[None], neighbors)[0]

    costs = smoothed(torch.stack([match_costs(correspondence) for correspondence in correspondences], dim=1))
    misfits = costs + costs.mean(0)
    weights = (misfits / -FOLLOWING_COST).softmax(1)
    smoothing = float(weights.mean(0).square().sum())  # one over the number of examples that count
    names, numbers = distinct_labels([*example_labels, *([opinion.names] if opinion else [])])
    *own_numbers, rest = torch.tensor(numbers, device=costs.device).tensor_split(
        list(accumulate(map(len, example_labels)))
    )
    votes = costs.new_zeros(len(costs), len(names))
    for correspondence, labels, weight in zip(correspondences, own_numbers, weights.T, strict=True):
        present, places = labels.unique(return_inverse=True)
        # An opinion follows the target's features already, as each example's trend would.
        match = correspondence._replace(features=None) if opinion else correspondence
        votes[:, present] += weight[:, None] * label_shares(match, places[None], len(present), smoothing)[0]
    if opinion:
        votes = votes.lerp(torch.zeros_like(votes).index_copy_(1, rest, opinion.shares), _OPINION_SHARE)

    sizes = torch.cat([part_sizes(labels[None], len(names)) / len(labels) for labels in own_numbers])
    usual_sizes = sizes.sum(0, keepdim=True) / (sizes > 0).sum(0).clamp_min(1)
    optional = weights.mean(0, keepdim=True) @ (sizes > 0).to(weights.dtype) < _NEARLY_ALL
    shares, winners = without_specks(votes[None], usual_sizes, optional)[0].max(1, keepdim=True)
    own, wide = (values.gather(1, winners)[:, 0] for values in (votes, smoothed(smoothed(votes))))
    around, cost = -(1 + _LEAST_DISSENT - wide).log(), (weights * costs).sum(1)
    alone = (misfits / -_WITNESS_COST).softmax(1).square().sum(1)
    odds = _BASE + _SHARE * own + _AGREEMENT_AROUND * around + _COST * cost + _MEAN_COST * cost.mean() + _ALONE * alone
    numbers_out = (as_array(values).astype(np.float64) for values in (shares[:, 0], odds.sigmoid()))
    return Vote(names[as_array(winners[:, 0])], *numbers_out), as_array(weights)
