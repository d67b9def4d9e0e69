"""One round of the auction in `vncore.ops.assignment`, with no cost matrix.

A cloud's points bid in turn, and each sees the prices that those before it left. Bidding all at once, as on a GPU, the
points of a shrunken cloud would crowd on a few items.
"""

from functools import partial

from torch import Tensor

from vncore.ops.loops.language import Array, Lanes, Value, steps, when
from vncore.ops.loops.launch import loop
from vncore.ops.loops.search import squared_gaps
from vncore.ops.loops.selection import Plan, least

_BEST_TWO = Plan.of(2)
_PRICE = 3
"""The row of the market that follows the items' coordinates."""
_TINY = 1e-30
"""Keeps the estimate of a root finite where two points coincide."""


def _costs(bidder: list[Value], market: Array, squared: bool, places: list[Lanes]) -> list[Value]:
    gaps = squared_gaps(bidder, market, 3, places)
    distances = gaps if squared else [gap * (gap + _TINY).rsqrt() for gap in gaps]
    return [distance + market[_PRICE, lanes] for distance, lanes in zip(distances, places, strict=True)]


@loop
def _bid(
    cloud: Value,
    bidders: Array,
    items: Array,
    offers: Array,
    choices: Array,
    increments: Array,
    room: Array,
    squared: bool,
) -> None:
    """A cloud's part of the `room` holds its items axis by axis, their prices, and a row of costs."""
    market, count = room.part(cloud), offers.shape[1]
    for item in steps(0, count):
        for axis in range(3):
            market[axis, item] = items[cloud, axis, item]
        market[_PRICE, item] = (offers[cloud, item] >> 32).as_float()
    for row in steps(0, count):
        with when((offers[cloud, choices[cloud, row]] & 0xFFFFFFFF).ne(row + 1)):
            point = [bidders[cloud, axis, row] for axis in range(3)]
            found = least(partial(_costs, point, market, squared), count, 2, _BEST_TWO, market.part(_PRICE + 1))
            (best, item), (second_best, _) = found.at(0), found.at(1)
            market[_PRICE, item] = price = market[_PRICE, item] + (second_best - best) + increments[cloud]
            offers[cloud, item], choices[cloud, row] = (price.bits() & 0x7FFFFFFF) << 32 | row + 1, item


def bid(bidders: Tensor, items: Tensor, offers: Tensor, choices: Tensor, increments: Tensor, squared: bool) -> Tensor:
    clouds, count = offers.shape
    room = _BEST_TWO.room((clouds, _PRICE + 2), count)
    _bid(clouds, bidders.mT, items.mT, offers, choices, increments, room, squared=squared)
    return offers
