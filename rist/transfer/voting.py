"""Several labelled sources vote on each target point."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from vncore.errors import InputError
from vncore.inference.runner import as_array
from vncore.protocols import Correspondence
from vncore.voting import label_shares

BASE_WEIGHT = 0.5
"""A source's vote counts this much, plus its confidence at the point."""


class Vote(NamedTuple):
    labels: np.ndarray
    shares: np.ndarray
    """The winning label's share of the vote."""

    def at(self, points: np.ndarray) -> "Vote":
        """The result at these points. Point -1 gets no share, and the label -1, NaN, "" or None, by its type."""
        if (points >= 0).all():
            return Vote(self.labels[points], self.shares[points])
        kind = self.labels.dtype.kind
        if kind in "biu":
            labels = np.append(self.labels.astype(self.labels.dtype if kind == "i" else np.int64), np.int8(-1))
        else:
            labels = np.append(self.labels, np.array("" if kind in "SUT" else None, self.labels.dtype))
        return Vote(labels[points], np.append(self.shares, 0)[points])


def vote(correspondences: Sequence[Correspondence], source_labels: Sequence[np.ndarray]) -> Vote:
    """The label of each of the target's network points, given each source's correspondence and point labels."""
    try:
        names, numbers = np.unique(np.concatenate(source_labels), return_inverse=True)
    except TypeError:
        raise InputError("the labels cannot be compared with each other; use only numbers or only names") from None
    ends = np.cumsum([len(labels) for labels in source_labels])
    totals = []
    for correspondence, labels in zip(correspondences, np.split(numbers, ends[:-1]), strict=True):
        shares = label_shares(
            correspondence, torch.tensor(labels[None], device=correspondence.indices.device), len(names)
        )
        totals.append(shares[0] * (BASE_WEIGHT + correspondence.confidence[0, :, None]))
    total = as_array(torch.stack(totals).sum(0))
    return Vote(names[total.argmax(1)], (total.max(1) / total.sum(1)).astype(np.float64))
