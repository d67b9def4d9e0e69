"""Distances between clouds `(B, N, 3)`, with gradients for both."""

import torch
from torch import Tensor

from vncore.neighbors import gather_rows, nearest_point
from vncore.ops.assignment import assignment
from vncore.precision import full_precision


def _mean_distance(first: Tensor, second: Tensor, squared: bool) -> Tensor:
    offsets = first - second
    return (offsets * offsets).sum((-2, -1)) / offsets.shape[-2] if squared else offsets.norm(dim=-1).mean(-1)


def _to_nearest(first: Tensor, second: Tensor, squared: bool) -> Tensor:
    rows = nearest_point(first, second)[..., None].expand(-1, -1, 3)
    return _mean_distance(first[..., :3], second.gather(1, rows), squared)


@full_precision
def chamfer_distance(first: Tensor, second: Tensor, squared: bool = True) -> Tensor:
    """`(B,)`: the mean distance from a point to the nearest of the other cloud, added over both directions.

    Columns after the third help to choose the nearest point, and do not count in the distance.
    """
    if first.shape != second.shape:
        return _to_nearest(first, second, squared) + _to_nearest(second, first, squared)
    # Both directions as one batch: half as many operations, which are the whole cost for small clouds.
    return _to_nearest(torch.cat([first, second]), torch.cat([second, first]), squared).view(2, -1).sum(0)


@full_precision
def earth_movers_distance(first: Tensor, second: Tensor, squared: bool = False) -> Tensor:
    """`(B,)`: the mean distance between the points of two clouds of one size, paired one to one at least cost.

    The pairing is exact for small clouds on the CPU, and otherwise an auction's, which costs a little more.
    """
    if first.shape != second.shape:
        raise ValueError(f"EMD needs clouds of one shape, got {tuple(first.shape)} and {tuple(second.shape)}")
    partners = assignment(first.detach(), second.detach(), squared)
    return _mean_distance(first, gather_rows(second, partners), squared)
