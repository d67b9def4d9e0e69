"""From a correspondence and the source's labels to a vote on each target point."""

import torch.nn.functional as F
from torch import Tensor

from vncore.neighbors import flat_rows
from vncore.protocols import Correspondence

_SIZE_POWER = -0.25
"""A vote counts by its part's size to this power. At 0, pooling wears small parts away; at -1, they spread."""
_SPECK = 0.1
"""A part that comes out at less than this much of its size on the source is taken to be absent."""
_SPECK_WEIGHT = 1e-3


def pooled(values: Tensor, neighbors: Tensor, weights: Tensor | None = None) -> Tensor:
    """The mean of `values` `(B, N, C)` over each point's `neighbors` `(B, N, S)`, or their sum by `weights`."""
    rows, table = flat_rows(neighbors, values.shape[1]).flatten(0, 1), values.flatten(0, 1).contiguous()
    if weights is None:
        return F.embedding_bag(rows, table, mode="mean").view(values.shape)
    return F.embedding_bag(rows, table, mode="sum", per_sample_weights=weights.flatten(0, 1)).view(values.shape)


def label_shares(correspondence: Correspondence, labels: Tensor, label_count: int) -> Tensor:
    """Each label's share of the vote `(B, M, L)`, given source labels `(B, N)` in `range(L)`."""
    indices, candidates, neighbors = correspondence.indices, correspondence.candidates, correspondence.neighbors
    candidates = indices[..., None] if candidates is None else candidates
    votes = labels.gather(1, candidates.flatten(1)).view_as(candidates)
    one = correspondence.confidence.new_ones(())
    weights = one.expand_as(votes) if correspondence.weights is None else correspondence.weights
    shares = one.new_zeros(*indices.shape, label_count).scatter_add_(2, votes, weights)
    if neighbors is not None:
        shares = pooled(shares, neighbors)
    sizes = part_sizes(labels, label_count).to(one.dtype)
    return without_specks(shares * (sizes[:, None] + 1) ** _SIZE_POWER, sizes / labels.shape[1])


def part_sizes(labels: Tensor, label_count: int) -> Tensor:
    """`(B, L)`: how many of `labels` `(B, N)` have each value."""
    return labels.new_zeros(len(labels), label_count).scatter_add_(1, labels, labels.new_ones(()).expand_as(labels))


def without_specks(votes: Tensor, expected: Tensor) -> Tensor:
    """`votes` `(B, M, L)` as shares, less those for parts that win far less than their `expected` `(B, L)` of points.

    A chair without arms has a few points that look like an arm all the same.
    """
    won = part_sizes(votes.argmax(2), votes.shape[2]) / votes.shape[1]
    votes = votes.where((won >= _SPECK * expected)[:, None], _SPECK_WEIGHT * votes)
    return votes / votes.sum(2, keepdim=True)
