"""Distances between clouds `(B, N, 3)`, with gradients for both."""

import torch
from torch import Tensor

from vncore.neighbors import nearest_neighbors
from vncore.ops.assignment import assignment
from vncore.precision import full_precision


def _terms(gaps: Tensor, squared: bool) -> Tensor:
    """`(B, N, 3)` or `(B, N, 1)`, which add up to each pair's distance."""
    return gaps * gaps if squared else torch.linalg.vector_norm(gaps, dim=-1, keepdim=True)


def _to_nearest(first: Tensor, second: Tensor, squared: bool) -> Tensor:
    rows = nearest_neighbors(first, second, 1).indices.expand(-1, -1, 3)
    return _terms((first if first.shape[-1] == 3 else first[..., :3]) - second.gather(1, rows), squared)


@full_precision
def chamfer_distance(first: Tensor, second: Tensor, squared: bool = True) -> Tensor:
    """`(B,)`: the mean distance from a point to the nearest of the other cloud, added over both directions.

    Columns after the third help to choose the nearest point, and do not count in the distance.
    """
    if first.shape != second.shape:
        there, back = _to_nearest(first, second, squared), _to_nearest(second, first, squared)
        return there.sum(2).mean(1) + back.sum(2).mean(1)
    # Both directions as one batch: half as many operations, which are the whole cost for small clouds.
    terms = _to_nearest(torch.cat([first, second]), torch.cat([second, first]), squared)
    return terms.view(2, first.shape[0], -1).sum((0, 2)) / first.shape[1]


@full_precision
def earth_movers_distance(first: Tensor, second: Tensor, squared: bool = False) -> Tensor:
    """`(B,)`: the mean distance between the points of two clouds of one size, paired one to one at least cost.

    The pairing is exact for small clouds on the CPU, and otherwise an auction's, which costs a little more.
    """
    if first.shape != second.shape:
        raise ValueError(f"EMD needs clouds of one shape, got {tuple(first.shape)} and {tuple(second.shape)}")
    partners = assignment(first, second, squared)
    return _terms(first - second.gather(1, partners[..., None].expand_as(first)), squared).sum((1, 2)) / first.shape[1]
