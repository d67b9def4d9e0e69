"""`vncore.ops.attention` as loops. A vector holds the G groups, so the attention is `(R, k, G)` here."""

import torch
from torch import Tensor

from vncore.ops.loops.language import Array, Lanes, Value, Variable, steps, vector
from vncore.ops.loops.launch import loop
from vncore.ops.loops.rows import check_rows
from vncore.ops.loops.spans import span_count, span_rows

_CACHE_LINE = 16


@loop
def _transpose(task: Value, planes: Array, rows: Array, to_rows: bool) -> None:
    """Between `(G, k, R)` and `(R, k, G)`, a cache line of points at a time."""
    groups, neighbors, points = planes.shape
    for edge in steps(0, neighbors):
        for group in steps(0, groups):
            for point in span_rows(task, points, _CACHE_LINE):
                if to_rows:
                    rows[point, edge, group] = planes[group, edge, point]
                else:
                    planes[group, edge, point] = rows[point, edge, group]


def points_first(planes: Tensor) -> Tensor:
    rows = planes.new_empty(planes.shape[::-1])
    _transpose(span_count(len(rows), _CACHE_LINE), planes, rows, to_rows=True)
    return rows


@loop
def _mix(task: Value, attention: Array, values: Array, indices: Array, sums: Array, shared: int, groups: int) -> None:
    (points, neighbors, _), lanes = attention.shape, Lanes(0, groups)
    values, indices = values.view(0, shared, groups), indices.view(0, neighbors)
    for point in span_rows(task, points):
        totals = [Variable(vector(0.0, groups)) for _ in range(shared)]
        for edge in steps(0, neighbors):
            for plane, total in enumerate(totals):
                total.add(attention[point, edge, lanes] * values[indices[point, edge], plane, lanes])
        for plane, total in enumerate(totals):
            sums[point, plane, lanes] = total


def mixed(attention: Tensor, values: Tensor, indices: Tensor) -> Tensor:
    points, shared, groups = values.shape
    check_rows(indices, points, attention.shape == (points, indices.shape[-1], groups))
    sums = values.new_empty(values.shape)
    _mix(span_count(points), attention, values, indices, sums, shared=shared, groups=groups)
    return sums


@loop
def _gradients(
    cloud: Value,
    attention: Array,
    values: Array,
    indices: Array,
    upstream: Array,
    of_attention: Array,
    of_values: Array,
    shared: int,
    groups: int,
) -> None:
    """A whole cloud to a task, so that no two threads add to one neighbour."""
    (_, size, neighbors), lanes = indices.shape, Lanes(0, groups)
    values, of_values = values.view(0, shared, groups), of_values.view(0, shared, groups)
    for point in steps(cloud * size, (cloud + 1) * size):
        outer = [upstream[point, plane, lanes] for plane in range(shared)]
        for edge in steps(0, neighbors):
            row, weight = indices.view(0, neighbors)[point, edge], attention[point, edge, lanes]
            of_attention[point, edge, lanes] = sum(outer[plane] * values[row, plane, lanes] for plane in range(shared))
            for plane in range(shared):
                of_values[row, plane, lanes] += weight * outer[plane]


def gradients(attention: Tensor, values: Tensor, indices: Tensor, upstream: Tensor) -> tuple[Tensor, Tensor]:
    """Of the attention, as `(G, k, R)`, and of the values."""
    points, shared, groups = values.shape
    of_rows, of_values = torch.empty_like(attention), values.new_zeros(values.shape)
    _gradients(len(indices), attention, values, indices, upstream, of_rows, of_values, shared=shared, groups=groups)
    of_planes = of_rows.new_empty(of_rows.shape[::-1])
    _transpose(span_count(points, _CACHE_LINE), of_planes, of_rows, to_rows=False)
    return of_planes, of_values
