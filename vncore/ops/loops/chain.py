"""Narrow Vector Neuron layers, one after another, without gradients. A vector's lanes are points, which pass through
all the layers before they leave the cache.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from torch import Tensor

from vncore.ops.activation import formulas
from vncore.ops.loops.language import WIDTH, Array, Lanes, Value, Variable, steps, vector
from vncore.ops.loops.launch import loop
from vncore.ops.loops.search import share_of, task_count


class Mixing(NamedTuple):
    weight: Tensor
    """`(C, F)`."""


class Block(NamedTuple):
    weight: Tensor
    """`(2 C, F)`."""
    affine: Tensor | None
    """`(2, C)`: a batch norm's scale and shift."""


def _channels(layer: Mixing | Block) -> int:
    return layer.weight.shape[0] // (1 + isinstance(layer, Block))


def _products(weight: Array, rows: list[Value], inputs: Array) -> list[list[Variable]]:
    sums = [[Variable(vector(-0.0)) for _ in range(3)] for _ in rows]
    for column in steps(0, weight.shape[1]):
        for row, totals in zip(rows, sums, strict=True):
            for axis, total in enumerate(totals):
                total.add(inputs[column, axis, Lanes()] * weight[row, column])
    return sums


def _apply(layer: Any, inputs: Array, outputs: Array) -> None:
    channels, weight, affine = _channels(layer), layer.weight, getattr(layer, "affine", None)
    for channel in steps(0, channels):
        if isinstance(layer, Block):
            own, direction = _products(weight, [channel, channels + channel], inputs)
            planes = formulas.output(own, direction, affine and [vector(affine[row, channel]) for row in range(2)])
        else:
            (planes,) = _products(weight, [channel], inputs)
        for axis, plane in enumerate(planes):
            outputs[channel, axis, Lanes()] = plane


def _places(rows: Array, group: Value) -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...]]]:
    """Each number's index in `(R, 3, C)` and in the room. The last point fills the last group."""
    for lane in steps(0, WIDTH):
        point = (group * WIDTH + lane).minimum(rows.shape[0] - 1)
        for channel in steps(0, rows.shape[2]):
            for axis in range(3):
                yield (point, axis, channel), (channel, axis, lane)


@loop
def _through(task: Value, features: Array, results: Array, room: Array, *layers: Any) -> None:
    tasks, _, widest, _, _ = room.shape
    sides = [room.view(0, 2, widest, 3, WIDTH).part(task, number % 2) for number in range(len(layers) + 1)]
    for group in steps(*share_of((features.shape[0] + WIDTH - 1) // WIDTH, task, tasks)):
        for in_rows, in_room in _places(features, group):
            sides[0][in_room] = features[in_rows]
        for layer, (inputs, outputs) in zip(layers, pairwise(sides), strict=True):
            _apply(layer, inputs, outputs)
        for in_rows, in_room in _places(results, group):
            results[in_rows] = sides[-1][in_room]


def through(features: Tensor, layers: Sequence[Mixing | Block]) -> Tensor:
    """`(R, 3, F)` to `(R, 3, C)`."""
    widths = [features.shape[2], *map(_channels, layers)]
    if features.shape[1] != 3 or widths[:-1] != [layer.weight.shape[1] for layer in layers]:
        raise ValueError(f"vectors of shape {tuple(features.shape)} do not fit these layers")
    tasks, results = task_count(features.numel()), features.new_empty(len(features), 3, widths[-1])
    _through(tasks, features, results, features.new_empty(tasks, 2, max(widths), 3, WIDTH), *layers)
    return results
