"""How a loop walks over edges: a vector holds a tile of one point's channels, and passes over that point's edges.

A task is a span of points. Sums over the points are kept apart for each span, so the thread count changes no result.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from vncore.ops.activation import formulas
from vncore.ops.activation.edges import Edges, ProjectedEdges, SingleEdges, SummedEdges
from vncore.ops.loops.language import Array, Lanes, Value, Variable, steps, vector
from vncore.ops.loops.launch import loop
from vncore.ops.loops.rows import check_rows
from vncore.ops.loops.spans import SPAN, span_count, span_rows
from vncore.ops.loops.tiles import Tiling, tile_lanes

_AHEAD = 2
"""Points. The processor does not foresee reads that skip between a point's planes."""
HALVES = [(axis, half) for half in range(2) for axis in range(3)]
"""A vector's coordinates, then a direction's."""


class _Edge(NamedTuple):
    vector: list[Value]
    direction: list[Value]
    share: Any = 1.0
    origin: Any = None
    """The neighbour's row with one to come, or the edge's inputs."""


class Visit:
    """One tile of one point, inside a loop."""

    def __init__(
        self, edges: Any, span: Value, point: Value, tile: Value, lanes: Lanes, channels: Value, inputs: int
    ) -> None:
        self.recipe, self.span, self.point, self.tile, self.lanes = edges, span, point, tile, lanes
        self.channels, self.inputs, self.whole = channels, inputs, Lanes(0, lanes.width)

    def of_channels(self, values: Array | None, rows: int) -> list[Value] | None:
        return None if values is None else [values[row, self.lanes] for row in range(rows)]

    def at(self, values: Array, axis: int, half: int = 0) -> tuple[Any, ...]:
        """This visit's index into `(R, 3, C)` or `(R, 3, 2 C)`."""
        values.prefetch((self.point + _AHEAD, axis, self.half(half)))
        return self.point, axis, self.half(half)

    def of_point(self, values: Array) -> list[Value]:
        return [values[self.at(values, axis)] for axis in range(3)]

    def store(self, values: Array, planes: formulas.Vector) -> None:
        for axis, plane in enumerate(planes):
            values[self.at(values, axis)] = plane

    def half(self, half: int) -> Lanes:
        return self.lanes.moved(half * self.channels)

    def zeros(self, count: int) -> list[Variable]:
        return [Variable(vector(-0.0, self.lanes.width)) for _ in range(count)]

    def count_in(self, totals: Array, values: formulas.Vector) -> None:
        for plane, value in enumerate(values):
            totals[self.tile, self.span, plane, self.whole] += value

    def edges(self) -> Iterator[_Edge]:
        if isinstance(self.recipe, ProjectedEdges):
            return self._projected(*self.recipe)  # type: ignore[arg-type]
        centers = [self.recipe.centers[self.at(self.recipe.centers, *place)] for place in HALVES]
        if isinstance(self.recipe, SingleEdges):
            return iter([_Edge(centers[:3], centers[3:])])
        return self._summed(centers, *self.recipe[1:])

    def _projected(self, inputs: Array, weight: Array, shares: Array) -> Iterator[_Edge]:
        weights = [[weight[row, self.half(half)] for row in range(self.inputs)] for half in range(2)]
        inputs = inputs.view(0, shares.shape[1], 3, self.inputs)
        for edge in steps(0, shares.shape[1]):
            given = [[inputs[self.point, edge, axis, row] for row in range(self.inputs)] for axis in range(3)]
            planes = [sum_of_products(weights[half], given[axis]) for axis, half in HALVES]
            yield _Edge(planes[:3], planes[3:], shares[self.point, edge], given)

    def _summed(self, centers: list[Value], others: Array, indices: Array, shares: Array) -> Iterator[_Edge]:
        others, next_point = self.unrolled(others), (self.point + 1).minimum(indices.shape[0] - 1)
        for edge in steps(0, shares.shape[1]):
            rows = indices[self.point, edge], indices[next_point, edge]
            gathered = [others[self.at_neighbor(others, rows, *place)] for place in HALVES]
            planes = [center + other for center, other in zip(centers, gathered, strict=True)]
            yield _Edge(planes[:3], planes[3:], shares[self.point, edge], rows)

    def unrolled(self, packed: Array) -> Array:
        return packed.view(0, packed.shape[1], len(HALVES), self.lanes.width)

    def at_neighbor(self, packed: Array, rows: tuple[Value, Value], axis: int, half: int) -> tuple[Any, ...]:
        """An index into a packed tensor, from a neighbour's row and that of one to come."""
        packed.prefetch((self.tile, rows[1], 2 * axis + half, self.whole))
        return self.tile, rows[0], 2 * axis + half, self.whole


def sum_of_products(first: formulas.Vector, second: formulas.Vector, start: Any = -0.0) -> Value:
    return sum((one * other for one, other in zip(first, second, strict=True)), start)


def _check_sizes(edges: Edges) -> None:
    points, _, channels = edges.sizes
    if isinstance(edges, ProjectedEdges):
        fits = edges.inputs.shape == (*edges.shares.shape, 3, edges.weight.shape[1])
    else:
        fits = edges.centers.shape == (points, 3, 2 * channels)
    if not fits:
        raise ValueError(f"vectors of shape {tuple(edges[0].shape)} do not fit this layer or its graph")
    if isinstance(edges, SummedEdges):
        check_rows(edges.indices, points, edges.shares.shape == (points, edges.indices.shape[-1]))


def over_visits(body: Callable[..., None]) -> Callable[..., None]:
    """From what a loop does on one visit, to a function of the edges and of the body's other arguments."""

    @loop
    def visits(
        task: Value, edges: Any, span_size: Value, channels: Value, *arguments: Any, width: int, inputs: int
    ) -> None:
        tiles = (channels + width - 1) // width
        # A task that gathers keeps to one tile, so that the neighbours stay in the cache.
        span, own_tiles = (task // tiles, [task % tiles]) if isinstance(edges, SummedEdges) else (task, None)
        for point in span_rows(span, edges[0].shape[0], span_size):
            for tile in own_tiles or steps(0, tiles):
                body(Visit(edges, span, point, tile, tile_lanes(tile, channels, width), channels, inputs), *arguments)

    def run(edges: Edges, *arguments: Tensor | None, span_size: int = SPAN) -> None:
        _check_sizes(edges)
        points, _, channels = edges.sizes
        tiling, tasks, inputs = Tiling(channels), span_count(points, span_size), 0
        if isinstance(edges, SummedEdges):
            others = tiling.packed(edges.others.unflatten(2, (2, -1)).flatten(1, 2))
            edges, tasks = edges._replace(others=others, indices=edges.indices.flatten(0, 1)), tasks * tiling.tiles
        elif isinstance(edges, ProjectedEdges):
            edges, inputs = edges._replace(weight=edges.weight.T), edges.inputs.shape[-1]
        visits(tasks, edges, span_size, channels, *arguments, width=tiling.width, inputs=inputs)

    return run


def summed_over_points(run: Callable[..., None], planes: int, edges: Edges, *arguments: Tensor | None) -> Tensor:
    """`(planes, C)`, from a loop whose last argument takes each span's sums."""
    tiling = Tiling(edges.sizes.channels)
    totals = tiling.zeros(span_count(edges.sizes.points), planes)
    run(edges, *arguments, totals)
    return tiling.unpacked(totals).sum(0, dtype=torch.float64)
