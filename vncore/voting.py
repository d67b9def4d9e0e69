"""From a correspondence and the source's labels to a vote on each target point."""

import torch
import torch.nn.functional as F
from torch import Tensor

from vncore.neighbors import flat_rows
from vncore.ops.linear import solve
from vncore.protocols import Correspondence

_SIZE_POWER = -0.3
"""A vote counts by its part's size to this power. At 0, pooling wears small parts away; at -1, they spread."""
_TREND_WEIGHT = 2.0
"""How much the votes' trend over the whole target counts, against the votes around a point."""
_RIDGE = 0.002
"""In squared units of the features. Directions in which they vary less explain no trend."""
_SPECK = 0.1
"""A part that comes out at less than this much of its size on the source is taken to be absent."""
_SURE_PART, _SIZE_CREDIT = 0.68, 0.2
"""An optional part needs this mean share where it wins, less up to the credit for having its full size."""
_SPECK_WEIGHT = 1e-3


def pooled(values: Tensor, neighbors: Tensor, weights: Tensor | None = None) -> Tensor:
    """The mean of `values` `(B, N, C)` over each point's `neighbors` `(B, N, S)`, or their sum by `weights`."""
    rows, table = flat_rows(neighbors, values.shape[1]).flatten(0, 1), values.flatten(0, 1).contiguous()
    if weights is None:
        return F.embedding_bag(rows, table, mode="mean").view(values.shape)
    return F.embedding_bag(rows, table, mode="sum", per_sample_weights=weights.flatten(0, 1)).view(values.shape)


def trend(values: Tensor, features: Tensor) -> Tensor:
    """`values` `(B, N, C)` as a ridge regression on `features` `(B, N, D)` explains them."""
    features, mean = features - features.mean(1, keepdim=True), values.mean(1, keepdim=True)
    ridge = _RIDGE * features.shape[1] * torch.eye(features.shape[2], dtype=features.dtype, device=features.device)
    return mean + features @ solve(features.mT @ features + ridge, features.mT @ values)


def label_shares(correspondence: Correspondence, labels: Tensor, label_count: int, smoothing: float = 1.0) -> Tensor:
    """Each label's share of the vote `(B, M, L)`, given source labels `(B, N)` in `range(L)`.

    Votes are smoothed, since single matches are noisy. Other sources even that out too, and so allow less `smoothing`.
    """
    indices, candidates, neighbors = correspondence.indices, correspondence.candidates, correspondence.neighbors
    candidates = indices[..., None] if candidates is None else candidates
    voters = labels
    if correspondence.opposites is not None:
        voters = torch.cat([labels, _mirrored_labels(labels, correspondence.opposites, label_count)], dim=1)
    votes = voters.gather(1, candidates.flatten(1)).view_as(candidates)
    one = correspondence.confidence.new_ones(())
    weights = one.expand_as(votes) if correspondence.weights is None else correspondence.weights
    shares = own = one.new_zeros(*indices.shape, label_count).scatter_add_(2, votes, weights)
    if neighbors is not None:
        shares = pooled(own, neighbors[..., : max(1, round(smoothing * neighbors.shape[-1]))])
    if correspondence.features is not None:
        # The trend moves a border to where the target's own shape changes. It brings no label to where it has no vote.
        fitted = trend(own, correspondence.features).clamp_min(0)
        shares = shares + smoothing * _TREND_WEIGHT * fitted * (shares > 0)
    sizes = part_sizes(labels, label_count).to(one.dtype)
    return without_specks(shares * (sizes[:, None] + 1) ** _SIZE_POWER, sizes / labels.shape[1])


def _mirrored_labels(labels: Tensor, opposites: Tensor, label_count: int) -> Tensor:
    """The label `(B, N)` of each point's mirror image: its own, unless two parts face each other, as left and right."""
    across = torch.where(opposites < 0, label_count, labels.gather(1, opposites.clamp_min(0)))
    meetings = part_sizes(labels * (label_count + 1) + across, label_count * (label_count + 1))
    most, partners = meetings.unflatten(1, (label_count, -1))[..., :-1].max(2)
    own = torch.arange(label_count, device=labels.device)
    return torch.where((most > 0) & (partners.gather(1, partners) == own), partners, own).gather(1, labels)


def part_sizes(labels: Tensor, label_count: int) -> Tensor:
    """`(B, L)`: how many of `labels` `(B, N)` have each value."""
    return labels.new_zeros(len(labels), label_count).scatter_add_(1, labels, labels.new_ones(()).expand_as(labels))


def without_specks(votes: Tensor, expected: Tensor, optional: Tensor | None = None) -> Tensor:
    """`votes` `(B, M, L)` as shares, less those for parts that win far less than their `expected` `(B, L)` of points.

    A chair without arms has a few points that look like an arm all the same. A part that is `optional` `(B, L)`,
    since some sources lack it, is also dropped if it wins only narrowly.
    """
    best, winners = votes.max(2)
    counts = part_sizes(winners, votes.shape[2])
    sizes = counts / (votes.shape[1] * expected).clamp_min(1)
    kept = sizes >= _SPECK
    if optional is not None:
        sureness = best.new_zeros(sizes.shape).scatter_add_(1, winners, best / votes.sum(2)) / counts.clamp_min(1)
        kept &= (sureness + _SIZE_CREDIT * sizes.clamp_max(1) > _SURE_PART) | ~optional
    votes = votes.where(kept[:, None], _SPECK_WEIGHT * votes)
    return votes / votes.sum(2, keepdim=True)
