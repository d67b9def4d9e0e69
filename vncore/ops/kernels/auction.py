# mypy: allow-untyped-defs
# Triton reads annotations as argument types, so its functions carry only `tl.constexpr`.
"""One round of the auction in `vncore.ops.assignment`, with a program for each bidder."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from vncore.ops.kernels.search import candidates, squared_distances


@triton.jit
def _upper_float(packed):
    return (packed >> 32).to(tl.int32).to(tl.float32, bitcast=True)


@triton.jit
def _bid(bidders, items, offers, new_offers, choices, increments, N, SQUARED: tl.constexpr, COLUMNS: tl.constexpr):
    cloud, row = (tl.program_id(0) // N).to(tl.int64), tl.program_id(0) % N
    bidders, items = bidders + cloud * 3 * N, items + cloud * 3 * N
    offers, new_offers, choice = offers + cloud * N, new_offers + cloud * N, choices + cloud * N + row
    is_waiting = tl.load(offers + tl.load(choice)).to(tl.int32) != row + 1
    # Every thread must have read the old choice before one of them writes the new one.
    tl.debug_barrier()
    if is_waiting:
        # Each lane keeps the best two of its own columns.
        first = tl.full((COLUMNS,), (1 << 63) - 1, tl.int64)
        second = first
        for start in range(0, N, COLUMNS):
            columns = start + tl.arange(0, COLUMNS)
            costs = squared_distances(bidders, items, row, columns, N, N, 3)
            if not SQUARED:
                costs = tl.sqrt(costs)
            prices = _upper_float(tl.load(offers + columns, mask=columns < N, other=0))
            tile = candidates(costs + prices, columns, N)
            second = tl.minimum(second, tl.maximum(first, tile))
            first = tl.minimum(first, tile)
        best = tl.min(first)
        margin = _upper_float(tl.min(tl.where(first == best, second, first))) - _upper_float(best)
        item = best.to(tl.int32)
        price = _upper_float(tl.load(offers + item)) + margin + tl.load(increments + cloud)
        # An offer has the layout of a candidate.
        tl.atomic_max(new_offers + item, candidates(price, row + 1, N + 1), sem="relaxed")
        tl.store(choice, item.to(tl.int64))


def bid(bidders: Tensor, items: Tensor, offers: Tensor, choices: Tensor, increments: Tensor, squared: bool) -> Tensor:
    new_offers = offers.clone()
    with torch.cuda.device_of(offers):
        _bid[(offers.numel(),)](
            bidders.mT.contiguous(),
            items.mT.contiguous(),
            offers,
            new_offers,
            choices,
            increments,
            offers.shape[1],
            SQUARED=squared,
            COLUMNS=256,
            num_warps=2,
        )
    return new_offers
