"""Nearest rows on a CPU: from the differences themselves, or from a block of a distance matrix."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

from vncore.ops.loops.language import WIDTH, Array, Lanes, Value, Variable, steps, vector
from vncore.ops.loops.launch import loop
from vncore.ops.loops.selection import Least, Plan, least

_TASK_WORK = 1 << 14
"""Distances that are worth waking a thread for."""


def task_count(distances: int) -> int:
    return min(torch.get_num_threads(), 1 + distances // _TASK_WORK)


def share_of(count: Value, task: Value, tasks: Value) -> tuple[Value, Value]:
    """Where a task's part of `count` things starts and ends."""
    return count * task // tasks, count * (task + 1) // tasks


def squared_gaps(point: Any, planes: Array, dimensions: Any, places: list[Lanes]) -> list[Value]:
    """From a point to those at each place in a cloud that is stored axis by axis."""
    sums = [Variable(vector(-0.0)) for _ in places]  # adding to -0 costs nothing
    for axis in range(dimensions) if isinstance(dimensions, int) else steps(0, dimensions):
        for total, lanes in zip(sums, places, strict=True):
            gap = planes[axis, lanes] - point[axis]
            total.add(gap * gap)
    return list(sums)


def _write(found: Least, row: Value, indices: Array, distances: Array) -> None:
    k = indices.shape[-1]
    for place in steps(0, k):
        distances.view(0, k)[row, place], indices.view(0, k)[row, place] = found.at(place)


def queries_by_cloud(task: Value, tasks: Value, queries: Array) -> Iterator[tuple[Value, Iterator[Value]]]:
    """The clouds that hold a task's queries, each with those queries' rows."""
    clouds, size, _ = queries.shape
    first, end = share_of(clouds * size, task, tasks)
    for cloud in steps(first // size, (end + size - 1) // size):
        start = first - cloud * size
        yield cloud, steps(start.where(start > 0, 0), (end - cloud * size).minimum(size))


@loop
def _by_differences(
    task: Value,
    queries: Array,
    references: Array,
    room: Array,
    indices: Array,
    distances: Array,
    plan: Plan,
    in_space: bool,
) -> None:
    """A task's part of the `room` holds a cloud axis by axis, and then a row of distances."""
    (_, count, dimensions), planes = references.shape, room.part(task)
    for cloud, own_queries in queries_by_cloud(task, room.shape[0], queries):
        for reference in steps(0, count):
            for axis in steps(0, dimensions):
                planes[axis, reference] = references[cloud, reference, axis]
        for query in own_queries:
            gaps = partial(squared_gaps, queries.part(cloud, query), planes, 3 if in_space else dimensions)
            found = least(gaps, count, indices.shape[-1], plan, planes.part(dimensions))
            _write(found, cloud * queries.shape[1] + query, indices, distances)


def by_differences(queries: Tensor, references: Tensor, indices: Tensor, distances: Tensor) -> None:
    """Fill `indices` and `distances` `(B, M, k)`."""
    (_, count, dimensions), plan = references.shape, Plan.of(indices.shape[-1])
    tasks = task_count(queries.numel() * count // 3)
    room = plan.room((tasks, dimensions + 1), count)
    _by_differences(tasks, queries, references, room, indices, distances, plan=plan, in_space=dimensions == 3)


def _stored(row: Array, places: list[Lanes]) -> list[Value]:
    (width,) = row.shape
    return [row[Lanes(lanes.start.minimum(width - WIDTH))].where(lanes.start < width, math.nan) for lanes in places]


@loop
def _smallest(task: Value, block: Array, room: Array, indices: Array, distances: Array, plan: Plan) -> None:
    rows, width = block.shape
    for row in steps(*share_of(rows, task, room.shape[0])):
        found = least(partial(_stored, block.part(row)), width, indices.shape[-1], plan, room.part(task))
        _write(found, row, indices, distances)


def smallest(block: Tensor, indices: Tensor, distances: Tensor) -> None:
    """Fill contiguous `indices` and `distances` `(..., k)` from a block whose rows are whole vectors."""
    plan, tasks = Plan.of(indices.shape[-1]), task_count(block.numel())
    _smallest(tasks, block.flatten(0, -2), plan.room((tasks,), block.shape[-1]), indices, distances, plan=plan)
