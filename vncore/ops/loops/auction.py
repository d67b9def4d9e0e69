"""One round of the auction in `vncore.ops.assignment`, with no cost matrix."""

from functools import partial

import torch
from torch import Tensor

from vncore.ops.loops.language import Array, Lanes, Value, steps, when
from vncore.ops.loops.launch import loop
from vncore.ops.loops.search import share_of, squared_gaps, task_count
from vncore.ops.loops.selection import Plan, least

_BEST_TWO = Plan.of(2)
_PRICE = 3
"""The row of the market that follows the items' coordinates."""
_TINY = 1e-30
"""Keeps the estimate of a root finite where two points coincide."""


def _costs(bidder: Array, market: Array, squared: bool, places: list[Lanes]) -> list[Value]:
    gaps = squared_gaps(bidder, market, 3, places)
    distances = gaps if squared else [gap * (gap + _TINY).rsqrt() for gap in gaps]
    return [distance + market[_PRICE, lanes] for distance, lanes in zip(distances, places, strict=True)]


@loop
def _bid(
    task: Value,
    bidders: Array,
    market: Array,
    offers: Array,
    new_offers: Array,
    choices: Array,
    increments: Array,
    room: Array,
    squared: bool,
) -> None:
    clouds, count = offers.shape
    for place in steps(*share_of(clouds * count, task, room.shape[0])):
        cloud, row = place // count, place % count
        with when((offers[cloud, choices[cloud, row]] & 0xFFFFFFFF).ne(row + 1)):
            costs = partial(_costs, bidders.part(cloud, row), market.part(cloud), squared)
            found = least(costs, count, 2, _BEST_TWO, room.part(task))
            (best, item), (second_best, _) = found.at(0), found.at(1)
            price = market[cloud, _PRICE, item] + (second_best - best) + increments[cloud]
            new_offers.raise_to((cloud, item), (price.bits() & 0x7FFFFFFF) << 32 | row + 1)
            choices[cloud, row] = item


def bid(bidders: Tensor, items: Tensor, offers: Tensor, choices: Tensor, increments: Tensor, squared: bool) -> Tensor:
    (clouds, count), new_offers = offers.shape, offers.clone()
    market, tasks = _BEST_TWO.room((clouds, _PRICE + 1), count), task_count(clouds * count * count)
    market[:, :_PRICE, :count], market[:, _PRICE, :count] = items.mT, (offers >> 32).int().view(torch.float32)
    room = _BEST_TWO.room((tasks,), count)
    _bid(tasks, bidders, market, offers, new_offers, choices, increments, room, squared=squared)
    return new_offers
