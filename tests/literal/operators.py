"""Neighbours and distances from dense distance matrices."""

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from vncore.neighbors import Graph


def gather(values: Tensor, indices: Tensor) -> Tensor:
    clouds = torch.arange(len(values), device=values.device).view(-1, *[1] * (indices.ndim - 1))
    rows = (indices + clouds * values.shape[1]).flatten()
    return values.flatten(0, 1).index_select(0, rows).unflatten(0, indices.shape)


def squared_distances(first: Tensor, second: Tensor) -> Tensor:
    norms = first.square().sum(-1)[:, :, None] + second.square().sum(-1)[:, None]
    return torch.baddbmm(norms, first, second.mT, alpha=-2)


@torch.no_grad()
def nearest_neighbors(queries: Tensor, references: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Rows and squared distances."""
    matrix = squared_distances(queries, references)
    distances, indices = matrix.min(-1, keepdim=True) if k == 1 else matrix.topk(k, largest=False)
    return indices, distances


def graph(features: Tensor, k: int, weighted: bool, support: int | None = None) -> Graph:
    size = features.shape[1]
    count = min(support or size, size)
    rows = torch.arange(count, device=features.device) * size // count
    indices, distances = nearest_neighbors(features, features[:, rows], k + weighted)
    weights = 1 - distances[..., :k] / distances[..., k:] if weighted else torch.ones_like(distances)
    return Graph(rows[indices[..., :k]], weights / weights.sum(-1, keepdim=True))


def chamfer_distance(first: Tensor, second: Tensor, squared: bool = True) -> Tensor:
    matrix = squared_distances(first, second)
    nearest = [matrix.min(dim).values for dim in (2, 1)]
    there, back = (values if squared else values.clamp_min(1e-12).sqrt() for values in nearest)
    return there.mean(-1) + back.mean(-1)


def earth_movers_distance(first: Tensor, second: Tensor, squared: bool = False) -> Tensor:
    """By SciPy's exact assignment."""
    costs = torch.cdist(first, second) ** (1 + squared)
    return torch.stack([cost[linear_sum_assignment(cost.detach().cpu().numpy())].mean() for cost in costs])
