"""Neighbour search, and graphs whose output does not jump when two neighbours swap."""

from typing import NamedTuple

import torch
from torch import Tensor

from vncore.precision import full_precision

_CPU_BLOCK = 1 << 18
_GPU_BLOCK = 1 << 26


def gather_rows(values: Tensor, indices: Tensor) -> Tensor:
    """Rows of `values` `(B, N, ...)` at `indices` `(B, *I)`, as `(B, *I, ...)`."""
    batch, count = values.shape[:2]
    offsets = torch.arange(batch, device=values.device).view(batch, *[1] * (indices.ndim - 1)) * count
    return values.flatten(0, 1).index_select(0, (indices + offsets).flatten()).view(*indices.shape, *values.shape[2:])


def spread_rows(size: int, count: int | None, device: torch.device) -> Tensor:
    """At most `count` of `size` rows, evenly spaced so that a cloud stored in scan order is still covered."""
    count = min(count or size, size)
    return torch.arange(count, device=device) * size // count


class Neighbors(NamedTuple):
    indices: Tensor
    """`(B, M, k)` rows of the references, nearest first."""
    squared_distances: Tensor
    """`(B, M, k)`."""


@torch.compiler.disable
@torch.no_grad()
@full_precision
def nearest_neighbors(queries: Tensor, references: Tensor, k: int) -> Neighbors:
    """The `k` rows of `references` `(B, N, D)` nearest to each of `queries` `(B, M, D)`; all N if there are fewer."""
    if queries.ndim != 3 or references.ndim != 3 or queries.shape[::2] != references.shape[::2]:
        raise ValueError(f"expected (B, M, D) and (B, N, D), got {tuple(queries.shape)} and {tuple(references.shape)}")
    k = min(k, references.shape[1])
    # Distances by matrix product lose their digits far from the origin.
    center = references.mean(1, keepdim=True)
    queries, references = queries - center, references - center
    left = torch.cat([-2 * queries, torch.ones_like(queries[..., :1])], dim=-1)
    right = torch.cat([references, references.square().sum(-1, keepdim=True)], dim=-1).mT
    rows = max(1, (_GPU_BLOCK if queries.is_cuda else _CPU_BLOCK) // references.shape[1])
    clouds = max(1, rows // queries.shape[1])
    found = [
        [_smallest(block @ others, k) for block in group.split(rows, dim=1)]
        for group, others in zip(left.split(clouds), right.split(clouds), strict=True)
    ]
    scores, indices = (torch.cat([torch.cat([block[i] for block in group], 1) for group in found]) for i in (0, 1))
    if queries.shape[-1] == 3:
        return Neighbors(indices, (gather_rows(references, indices) - queries[:, :, None]).square().sum(-1))
    return Neighbors(indices, (scores + queries.square().sum(-1, keepdim=True)).clamp_min(0))


def _smallest(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    if k == 1 and scores.is_cpu:
        # NumPy's argmin is vectorised, and ten times faster than torch's.
        indices = torch.from_numpy(scores.numpy().argmin(-1, keepdims=True))
        return scores.gather(-1, indices), indices
    return scores.topk(k, largest=False)


def nearest_point(queries: Tensor, references: Tensor) -> Tensor:
    """The row `(B, M)` of `references` nearest to each query."""
    return nearest_neighbors(queries, references, 1).indices[..., 0]


class Graph(NamedTuple):
    indices: Tensor
    """`(B, N, k)`: each point's neighbours."""
    weights: Tensor
    """`(B, N, k)`, adding up to 1 for each point. They carry no gradient."""


@torch.compiler.disable
@torch.no_grad()
def neighbor_graph(features: Tensor, k: int, weighted: bool = True, support: int | None = None) -> Graph:
    """The `k` nearest neighbours of each row of `(B, N, D)`.

    If `weighted`, neighbour j counts by 1 - d_j^2 / d_(k+1)^2. That is 0 where the k-th and the next neighbour swap,
    so the rounding that comes with a rotation changes nothing. With `support`, neighbours come from that many rows
    only, which gives a dense cloud the neighbourhoods of the sparse clouds that a network was trained on.
    """
    rows = spread_rows(features.shape[1], support, features.device)
    indices, distances = nearest_neighbors(features, features[:, rows], k + weighted)
    if weighted and indices.shape[-1] > k:
        reach = distances.amax(-1, keepdim=True)
        # The small term shares the weight out evenly when all k + 1 neighbours tie.
        weights = reach - distances[..., :k] + torch.finfo(reach.dtype).tiny ** 0.5
    else:
        weights = torch.ones_like(distances)
    return Graph(rows[indices[..., :k]], weights / weights.sum(-1, keepdim=True))
