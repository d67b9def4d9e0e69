"""The k least of a row of costs, within a loop.

The row's columns fall into groups. The k-th least of the groups' minima is at least the k-th least cost, so one pass
gives a limit that few costs meet, and a second pass sorts those few in.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from vncore.ops.loops.language import INT, WIDTH, Array, Lanes, Value, Variable, set_bits, steps, vector

MASK_BITS = 64
_LEAST_VECTORS = 4
"""In a step of the first pass, so that no operation waits for the one before."""


class Plan(NamedTuple):
    """What a loop must know of k when it is built."""

    kept: int
    """Vectors that hold k costs."""
    folded: bool
    """Whether one vector's lanes are groups enough."""

    @staticmethod
    @functools.cache
    def of(k: int) -> "Plan":
        return Plan(-(-k // WIDTH), 4 * k <= WIDTH)

    @property
    def step(self) -> int:
        return WIDTH * max(2 * self.kept, _LEAST_VECTORS)

    def room(self, rows: tuple[int, ...], columns: int) -> Tensor:
        """Rows that a pass may overrun. They hold NaN, which is never chosen."""
        width = (columns + self.step) // MASK_BITS * MASK_BITS + MASK_BITS
        return torch.full((*rows, width), math.nan, dtype=torch.float32, device="cpu")


class Least:
    """The least costs so far and their columns, in rising order. Of equal costs, the earlier comes first."""

    def __init__(self, vectors: int) -> None:
        self.costs = [Variable(vector(math.inf)) for _ in range(vectors)]
        # Where too few costs are finite, the columns are still valid.
        starts = range(0, vectors * WIDTH, WIDTH)
        self.columns = [Variable(vector(list(range(start, start + WIDTH)), kind=INT)) for start in starts]

    def insert(self, cost: Value, column: Any) -> None:
        new_cost, new_column = vector(cost), vector(column, kind=INT)
        earlier = zip([new_cost, *self.costs], [new_column, *self.columns], self.costs, self.columns, strict=False)
        for earlier_costs, earlier_columns, costs, columns in reversed(list(earlier)):
            moved_costs, moved_columns = costs.after(earlier_costs), columns.after(earlier_columns)
            moves, changes = new_cost < moved_costs, new_cost < costs
            columns.set(moved_columns.where(moves, new_column).where(changes, columns))
            costs.set(moved_costs.where(moves, new_cost).minimum(costs))

    def at(self, place: Any) -> tuple[Value, Value]:
        """A cost and its column."""

        def pick(vectors: list[Variable]) -> Value:
            chosen: Value = vectors[-1]
            for number in reversed(range(len(vectors) - 1)):
                chosen = vectors[number].where(place < (number + 1) * WIDTH, chosen)
            return chosen.lane(place % WIDTH)

        return pick(self.costs), pick(self.columns)


def at_most(vectors: list[Value], limit: Value) -> Value:
    """A mask with a bit for each lane that is within the limit."""
    return functools.reduce(operator.or_, [(part <= limit).bits() << WIDTH * i for i, part in enumerate(vectors)])


def least(costs_at: Callable[[list[Lanes]], list[Value]], count: Value, k: Any, plan: Plan, row: Array) -> Least:
    """Of `count` columns, whose costs pass through a `row` of the plan's room. Later ones are NaN or huge."""
    offsets = range(0, plan.step, WIDTH)
    running = [Variable(vector(math.inf)) for _ in offsets]
    for start in steps(0, count, plan.step):
        places = [Lanes(start + offset) for offset in offsets]
        for lanes, costs, minima in zip(places, costs_at(places), running, strict=True):
            row[lanes] = costs
            minima.set(costs.minimum(minima))

    groups = Least(plan.kept)
    vectors: list[Value] = list(running)
    for group_minima in [functools.reduce(Value.minimum, vectors)] if plan.folded else vectors:
        for lane in steps(0, WIDTH):
            groups.insert(group_minima.lane(lane), 0)
    limit, _ = groups.at(k - 1)

    found = Least(plan.kept)
    for start in steps(0, count, MASK_BITS):
        for bit in set_bits(at_most([row[Lanes(start + bit)] for bit in range(0, MASK_BITS, WIDTH)], limit)):
            found.insert(row[start + bit], start + bit)
    return found
