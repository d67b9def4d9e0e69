"""A first edge convolution's inputs. They are too narrow for torch to copy them quickly."""

from torch import Tensor

from vncore.ops.activation.formulas import cross_inputs as on_edge
from vncore.ops.loops.language import Array, Value, steps
from vncore.ops.loops.launch import loop
from vncore.ops.loops.rows import check_rows
from vncore.ops.loops.spans import span_count, span_rows


@loop
def _write(task: Value, features: Array, indices: Array, inputs: Array) -> None:
    (points, _, channels), neighbors = features.shape, indices.shape[-1]
    for point in span_rows(task, points):
        for channel in steps(0, channels):
            center = [features[point, axis, channel] for axis in range(3)]
            for edge in steps(0, neighbors):
                row = indices.view(0, neighbors)[point, edge]
                for part, planes in enumerate(on_edge(center, [features[row, axis, channel] for axis in range(3)])):
                    for axis, plane in enumerate(planes):
                        inputs[point, edge, axis, part * channels + channel] = plane


def cross_inputs(features: Tensor, indices: Tensor) -> Tensor:
    points, axes, channels = features.shape
    check_rows(indices, points, axes == 3)
    inputs = features.new_empty(points, indices.shape[-1], 3, 3 * channels)
    _write(span_count(points), features, indices, inputs)
    return inputs
