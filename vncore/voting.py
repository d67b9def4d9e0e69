"""From a correspondence and the source's labels to a vote on each target point."""

import torch
from torch import Tensor

from vncore.neighbors import gather_rows
from vncore.protocols import Correspondence

_SIZE_POWER = -0.25
"""A vote counts by its part's size to this power. At 0, pooling wears small parts away; at -1, they spread."""


def label_shares(correspondence: Correspondence, labels: Tensor, label_count: int) -> Tensor:
    """Each label's share of the vote `(B, M, L)`, given source labels `(B, N)` in `range(L)`."""
    indices, candidates, neighbors = correspondence.indices, correspondence.candidates, correspondence.neighbors
    candidates = indices[..., None] if candidates is None else candidates
    votes = labels.gather(1, candidates.flatten(1)).view_as(candidates)
    one = torch.ones((), device=labels.device)
    shares = one.new_zeros(*indices.shape, label_count).scatter_add_(2, votes, one.expand_as(votes))
    if neighbors is not None:
        shares = gather_rows(shares, neighbors).sum(2)
    sizes = one.new_ones(len(labels), label_count).scatter_add_(1, labels, one.expand_as(labels))
    shares = shares * sizes[:, None] ** _SIZE_POWER
    return shares / shares.sum(2, keepdim=True)
