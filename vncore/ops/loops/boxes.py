"""The nearest of a cloud's points to each of very many others, skipping the boxes of points that are too far away.

The points are dealt into 64 boxes. The nearest box gives a limit, and only boxes within it can hold a nearer point.
"""

import math
from functools import reduce

import torch
from torch import Tensor

from vncore.ops.loops.language import WIDTH, Array, Lanes, Value, Variable, set_bits, steps, vector
from vncore.ops.loops.launch import loop
from vncore.ops.loops.search import queries_by_cloud, squared_gaps, task_count
from vncore.ops.loops.selection import MASK_BITS, at_most

_CUTS = 4
"""Parts along each axis. Their cube is the number of bits in a mask."""
_ROW = 3
"""After a point's coordinates comes its row, as a float."""


def _boxed(references: Tensor) -> Tensor:
    """`(B, 64, 4, n)`. Some points come twice, so that a box holds whole vectors."""
    clouds, count, _ = references.shape
    rows = torch.arange(-(-count // (MASK_BITS * WIDTH)) * MASK_BITS * WIDTH, device="cpu") % count
    points = torch.cat([references[:, rows], rows.float().expand(clouds, -1)[..., None]], dim=-1)
    for axis in range(3):
        points = points.view(clouds * _CUTS**axis, -1, _ROW + 1)
        points = points.gather(1, points[..., axis, None].argsort(dim=1).expand_as(points))
    return points.view(clouds, MASK_BITS, -1, _ROW + 1).mT.contiguous()


def _to_boxes(point: Array, corners: Array) -> list[Value]:
    """Squared distances, from the boxes' `(2, 4, 64)` least and greatest coordinates."""

    def gap(axis: int, lanes: Lanes) -> Value:
        least, position = corners[0, axis, lanes], vector(point[axis])
        return least.where(least > position, position).minimum(corners[1, axis, lanes]) - position

    gaps = [[gap(axis, Lanes(start)) for axis in range(3)] for start in range(0, MASK_BITS, WIDTH)]
    return [x * x + y * y + z * z for x, y, z in gaps]


def _search_box(point: Array, box: Array, distances: Variable, rows: Variable) -> None:
    """Each lane keeps its nearest point, and of equally near ones the first."""
    for start in steps(0, box.shape[-1], WIDTH):
        (gaps,), own_rows = squared_gaps(point, box, 3, [Lanes(start)]), box[_ROW, Lanes(start)]
        rows.set(own_rows.where((gaps < distances) | ((gaps <= distances) & (own_rows < rows)), rows))
        distances.set(gaps.minimum(distances))


@loop
def _by_boxes(
    task: Value, tasks: Value, queries: Array, boxes: Array, corners: Array, rows: Array, distances: Array
) -> None:
    for cloud, own_queries in queries_by_cloud(task, tasks, queries):
        for query in own_queries:
            point = queries.part(cloud, query)
            to_boxes = _to_boxes(point, corners.view(0, 2, _ROW + 1, MASK_BITS).part(cloud))
            found = least, at = Variable(vector(math.inf)), Variable(vector(math.inf))
            nearest = at_most(to_boxes, reduce(Value.minimum, to_boxes).least_lane()).lowest_bit()
            _search_box(point, boxes.part(cloud, nearest), *found)
            for box in set_bits(at_most(to_boxes, least.least_lane()) & -1 - (1 << nearest)):
                _search_box(point, boxes.part(cloud, box), *found)
            distances[cloud, query, 0] = distance = least.least_lane()
            rows[cloud, query, 0] = at.where(least <= distance, math.inf).least_lane().long()


def by_boxes(queries: Tensor, references: Tensor, indices: Tensor, distances: Tensor) -> None:
    """Fill `indices` and `distances` `(B, M, 1)`, for finite points in space."""
    boxes, tasks = _boxed(references), task_count(queries.numel())
    corners = torch.stack([boxes.amin(-1).mT, boxes.amax(-1).mT], dim=1)
    _by_boxes(tasks, tasks, queries, boxes, corners, indices, distances)
