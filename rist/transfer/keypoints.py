"""Several examples each put their keypoints on a target, and those that agree settle where each one lies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from rist.transfer.dense import Match
from rist.transfer.inputs import numbered
from rist.transfer.voting import FOLLOWING_COST
from vncore.inference.prepare import Prepared

_AGREEMENT_RADIUS = 0.1
"""In the target's unit ball: the width of the Gaussian by which two proposals count as the same place."""


class Proposal(NamedTuple):
    """One example's K keypoints on the target."""

    names: list[str]
    match: Match
    misfits: np.ndarray
    """`(K,)`: the cost of the match at each keypoint, plus the example's mean cost."""


def settle(proposals: Sequence[Proposal], target: Prepared) -> tuple[list[str], Match, np.ndarray]:
    """Each name that is proposed, its place on the target, and which proposal it follows most."""
    # A name that a file uses twice stands for two keypoints.
    keys = [numbered(proposal.names) for proposal in proposals]
    columns = {key: column for column, key in enumerate(dict.fromkeys(key for own in keys for key in own))}
    size = len(proposals), len(columns)
    places, confidence, misfits = np.zeros((*size, 3)), np.zeros(size), np.full(size, np.inf)
    for row, (proposal, own) in enumerate(zip(proposals, keys, strict=True)):
        cells = row, [columns[key] for key in own]
        places[cells] = target.to_unit(proposal.match.points)
        confidence[cells], misfits[cells] = proposal.match.confidence, proposal.misfits
    weights = softmax(misfits / -FOLLOWING_COST, axis=0)
    # A plain mean of a left and a right wing tip would lie in the body.
    support = weights * np.exp(np.square(places[:, None] - places).sum(-1) / (-2 * _AGREEMENT_RADIUS**2))
    backing = support[(support.sum(1) * (weights > 0)).argmax(0), :, np.arange(len(columns))].T
    settled = (backing[..., None] * places).sum(0) / backing.sum(0)[:, None]
    rows = target.nearest_rows(settled)
    points = target.shape.points[rows] if target.faces is None else target.from_unit(settled)
    return [name for name, _ in columns], Match(rows, (backing * confidence).sum(0), points), backing.argmax(0)
