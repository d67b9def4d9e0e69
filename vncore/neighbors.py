"""Neighbour search, and graphs whose output does not jump when two neighbours swap."""

from typing import NamedTuple

import torch
from torch import Tensor

from vncore.ops.search import nearest_rows


def flat_rows(indices: Tensor, count: int) -> Tensor:
    """`indices` `(B, ...)` into clouds of `count` rows, as rows of the clouds joined end to end."""
    return indices + count * torch.arange(len(indices), device=indices.device).view(-1, *[1] * (indices.ndim - 1))


def gather_rows(values: Tensor, indices: Tensor) -> Tensor:
    """Rows of `values` `(B, N, ...)` at `indices` `(B, *I)`, as `(B, *I, ...)`."""
    rows = values.flatten(0, 1).index_select(0, flat_rows(indices, values.shape[1]).flatten())
    return rows.view(*indices.shape, *values.shape[2:])


def spread_rows(size: int, count: int | None, device: torch.device) -> Tensor:
    """At most `count` of `size` rows, evenly spaced so that a cloud stored in scan order is still covered."""
    count = min(count or size, size)
    return torch.arange(count, device=device) * size // count


def farthest_rows(points: Tensor, count: int) -> Tensor:
    """`(B, count)` rows of `(B, N, D)`: the farthest from the mean, then each time the farthest from those so far."""
    planes = points.detach().mT.contiguous()

    def squared_distances(center: Tensor) -> Tensor:
        return (planes - center).square_().sum(1, keepdim=True)

    rows = [squared_distances(planes.mean(2, keepdim=True)).argmax(2, keepdim=True)]
    gaps = torch.full_like(planes[:, :1], torch.inf)
    while len(rows) < count:
        gaps.clamp_max_(squared_distances(planes.gather(2, rows[-1].expand(-1, planes.shape[1], -1))))
        rows.append(gaps.argmax(2, keepdim=True))
    return torch.cat(rows, dim=2)[:, 0]


class Neighbors(NamedTuple):
    indices: Tensor
    """`(B, M, k)` rows of the references, nearest first."""
    squared_distances: Tensor
    """`(B, M, k)`."""


def nearest_neighbors(queries: Tensor, references: Tensor, k: int) -> Neighbors:
    """The `k` rows of `references` `(B, N, D)` nearest to each of `queries` `(B, M, D)`; all N if there are fewer."""
    asked, given = queries.shape, references.shape
    if len(asked) != 3 or len(given) != 3 or asked[0] != given[0] or asked[2] != given[2]:
        raise ValueError(f"expected (B, M, D) and (B, N, D), got {tuple(asked)} and {tuple(given)}")
    if k < 1 or not given[1]:
        raise ValueError(f"cannot find {k} neighbours among {given[1]} rows")
    if queries.dtype != torch.float32 or references.dtype != torch.float32:
        dtype = torch.float64 if torch.float64 in (queries.dtype, references.dtype) else torch.float32
        queries, references = queries.to(dtype), references.to(dtype)
    return Neighbors(*nearest_rows(queries, references, min(k, given[1])))


def nearest_point(queries: Tensor, references: Tensor) -> Tensor:
    """The row `(B, M)` of `references` nearest to each query."""
    return nearest_neighbors(queries, references, 1).indices[..., 0]


class Graph(NamedTuple):
    indices: Tensor
    """`(B, N, k)`: each point's neighbours."""
    weights: Tensor
    """`(B, N, k)`, adding up to 1 for each point. They carry no gradient."""


def neighbor_graph(features: Tensor, k: int, weighted: bool = True, support: int | None = None) -> Graph:
    """The `k` nearest neighbours of each row of `(B, N, D)`.

    If `weighted`, neighbour j counts by 1 - d_j^2 / d_(k+1)^2. That is 0 where the k-th and the next neighbour swap,
    so the rounding that comes with a rotation changes nothing. With `support`, neighbours come from that many rows
    only, which gives a dense cloud the neighbourhoods of the sparse clouds that a network was trained on.
    """
    rows = spread_rows(features.shape[1], support, features.device)
    thinned = len(rows) < features.shape[1]
    indices, distances = nearest_neighbors(features, features[:, rows] if thinned else features, k + weighted)
    if weighted and indices.shape[-1] > k:
        reach = distances.amax(-1, keepdim=True)
        # The small term shares the weight out evenly when all k + 1 neighbours tie.
        weights = reach - distances[..., :k] + torch.finfo(reach.dtype).tiny ** 0.5
    else:
        weights = torch.ones_like(distances)
    return Graph(rows[indices[..., :k]] if thinned else indices[..., :k], weights / weights.sum(-1, keepdim=True))
