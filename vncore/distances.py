"""Distances between clouds `(B, N, 3)`, with gradients for both."""

from torch import Tensor

from vncore.neighbors import gather_rows, nearest_point
from vncore.ops.assignment import assignment
from vncore.precision import full_precision


def _mean_distance(first: Tensor, second: Tensor, squared: bool) -> Tensor:
    offsets = first - second
    return (offsets.square().sum(-1) if squared else offsets.norm(dim=-1)).mean(-1)


@full_precision
def chamfer_distance(first: Tensor, second: Tensor, squared: bool = True) -> Tensor:
    """`(B,)`: the mean distance from a point to the nearest of the other cloud, added over both directions.

    Columns after the third help to choose the nearest point, and do not count in the distance.
    """
    there = gather_rows(second[..., :3], nearest_point(first, second))
    back = gather_rows(first[..., :3], nearest_point(second, first))
    return _mean_distance(first[..., :3], there, squared) + _mean_distance(second[..., :3], back, squared)


@full_precision
def earth_movers_distance(first: Tensor, second: Tensor, squared: bool = False) -> Tensor:
    """`(B,)`: the mean distance between the points of two clouds of one size, paired one to one at least cost.

    The pairing is exact for small clouds on the CPU, and otherwise an auction's, which costs a little more.
    """
    if first.shape != second.shape:
        raise ValueError(f"EMD needs clouds of one shape, got {tuple(first.shape)} and {tuple(second.shape)}")
    partners = assignment(first.detach(), second.detach(), squared)
    return _mean_distance(first, gather_rows(second, partners), squared)
