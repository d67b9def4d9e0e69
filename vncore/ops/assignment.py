"""One-to-one pairings of two clouds at least cost: exact for small clouds, and otherwise by Bertsekas's auction."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from vncore.ops import kernels, loops
from vncore.ops.opaque import opaque
from vncore.ops.search import distance_blocks, nearest_rows

EXACT_POINTS = 512
"""The exact solver takes cubic time, and beyond this size the auction is much quicker."""
OPEN_ROUNDS, CLOSING_ROUNDS = 35, 15
"""In the closing rounds nobody is outbid any more, so that nearly every point ends with a partner near it."""
_INCREMENT = 0.2
"""The least that a bid adds to a price, in Chamfer distances of the two clouds."""
_LEAST_INCREMENT = 1e-12
"""Bids between identical clouds must still rise."""


@opaque(lambda first, second, squared: first.new_empty(first.shape[:2], dtype=torch.long))
def assignment(first: Tensor, second: Tensor, squared: bool) -> Tensor:
    """A permutation `(B, N)` of the rows of `second` that brings them close to those of `first`."""
    first, second = first.nan_to_num(0, 0, 0), second.nan_to_num(0, 0, 0)
    if not first.is_cpu or first.shape[1] > EXACT_POINTS:
        return auction(first, second, squared)
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    metric = "sqeuclidean" if squared else "euclidean"
    costs = (cdist(*clouds, metric) for clouds in zip(first.numpy(), second.numpy(), strict=True))
    return torch.from_numpy(np.stack([linear_sum_assignment(cost)[1] for cost in costs]))


def auction(first: Tensor, second: Tensor, squared: bool) -> Tensor:
    """The points of `first` bid for those of `second`, for a fixed number of rounds, so that a GPU is never waited for.

    An offer is an int64: the bits of a float32 price, then the bidder's row + 1. So the highest offer is a maximum.
    """
    center = second.mean(1, keepdim=True)
    # Stored axis by axis, as the kernels read them.
    bidders, items = ((points - center).float().mT.contiguous().mT for points in (first, second))
    to_items, to_bidders = (
        nearest_rows(*clouds, 1)[1][..., 0] ** (1 if squared else 0.5)
        for clouds in ((bidders, items), (items, bidders))
    )
    increments = _INCREMENT * (to_items.mean(1) + to_bidders.mean(1)) + _LEAST_INCREMENT
    # Remote items start cheap. Otherwise a collapsed cloud would bid for the same few items in every round.
    offers = _price_bits(to_bidders.amax(1, keepdim=True) - to_bidders)
    choices = torch.zeros_like(offers)
    bid: Callable[..., Tensor] = _bid
    if kernels.usable(bidders):
        from vncore.ops.kernels import auction as kernel

        bid = kernel.bid
    elif loops.usable(bidders):
        from vncore.ops.loops import auction as loop

        bid = loop.bid

    for number in range(OPEN_ROUNDS + CLOSING_ROUNDS):
        if number == OPEN_ROUNDS:
            # From here on, what is taken is out of reach, and the rest is shared out afresh.
            owners = _owners(offers)
            offers = _price_bits(torch.where(owners < 0, 0.0, torch.inf).float()) + owners + 1
        offers = bid(bidders, items, offers, choices, increments, squared)
    # The last few bidders take the last few items, in row order.
    waiting = _waiting(offers, choices)
    free_first = (_owners(offers) >= 0).byte().argsort(dim=1, stable=True)
    return torch.where(waiting, free_first.gather(1, (waiting.cumsum(1) - 1).clamp_min(0)), choices)


def _price_bits(prices: Tensor) -> Tensor:
    return prices.abs().view(torch.int32).long() << 32


def _owners(offers: Tensor) -> Tensor:
    return (offers & 0xFFFFFFFF) - 1


def _waiting(offers: Tensor, choices: Tensor) -> Tensor:
    return _owners(offers).gather(1, choices) != torch.arange(choices.shape[1], device=choices.device)


def _bid(bidders: Tensor, items: Tensor, offers: Tensor, choices: Tensor, increments: Tensor, squared: bool) -> Tensor:
    """The offers after one round. Each waiting bidder outbids for its best item, and writes it into `choices`."""
    prices, offers = (offers >> 32).int().view(torch.float32), offers.clone()
    for cloud, waiting in enumerate(_waiting(offers, choices)):
        rows, asked = waiting.nonzero()[:, 0], prices[cloud]
        for (_, part), block in distance_blocks(bidders[cloud, rows][None], items[cloud][None]):
            costs = block[0] if squared else block[0].abs_().sqrt_()
            costs += F.pad(asked, (0, costs.shape[1] - len(asked)), value=torch.inf)
            least, columns = costs.topk(2, largest=False)
            choices[cloud, rows[part]] = chosen = columns[:, 0].clamp_max(len(asked) - 1)
            bids = _price_bits(asked[chosen] + least.diff()[:, 0].float() + increments[cloud]) + rows[part] + 1
            offers[cloud].scatter_reduce_(0, chosen, bids, "amax")
    return offers
