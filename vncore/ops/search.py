"""The three ways to find nearest rows: blocks of the distance matrix, a k-d tree, and a GPU kernel."""

from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from vncore.ops import kernels
from vncore.ops.linear import batched_linear
from vncore.ops.opaque import opaque

_CPU_BLOCK = 1 << 19
_LARGEST_BLOCK = 1 << 24
_TREE_POINTS = 4096
_KERNEL_NEIGHBORS = 128
_LINE = 16


def distance_blocks(queries: Tensor, references: Tensor) -> Iterator[tuple[tuple[slice, slice], Tensor]]:
    """Squared distances from `(B, M, D)` to `(B, N, D)`, a cache-sized block at a time, each with its place in B x M.

    A block has a few more than N columns, which hold a huge distance. Rounding can take a distance just below 0.
    """
    if queries.is_cuda:  # TF32 would round a float32 product to three digits
        queries, references = queries.double(), references.double()
    # Distances by matrix product lose their digits far from the origin.
    center = references.mean(1, keepdim=True)
    queries, references, count = queries - center, references - center, references.shape[1]
    left = torch.cat([-2 * queries, queries.square().sum(-1, keepdim=True), torch.ones_like(queries[..., :1])], -1)
    right = torch.cat([references, torch.ones_like(references[..., :1]), references.square().sum(-1, keepdim=True)], -1)
    # Rows of an odd number of cache lines do not evict each other; at 2,048 columns the product is 4 times slower.
    width = _LINE * (-(-count // _LINE) | 1)
    right = F.pad(right, (0, 0, 0, width - count))
    right[:, count:, -1] = torch.finfo(right.dtype).max / 2
    # Each block reads all references, so wide ones need enough rows to be worth it.
    size = min(max(_CPU_BLOCK, 2 * right.shape[-1] * width), _LARGEST_BLOCK) if queries.is_cpu else _LARGEST_BLOCK
    rows = 2 * max(1, size // (2 * width))
    clouds = max(1, rows // max(queries.shape[1], 1))
    for first in range(0, len(queries), clouds):
        for start in range(0, queries.shape[1], rows):
            place = slice(first, first + clouds), slice(start, start + rows)
            yield place, batched_linear(left[place], right[place[0]])


def smallest(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The `k` least values in each row of a distance block, in order, and their columns."""
    if not scores.is_cpu:
        return scores.topk(k, largest=False)
    # NumPy's argmin and sort are vectorised, and several times faster than torch's.
    columns = scores.numpy().argmin(-1) if k == 1 else _smallest_columns(scores.flatten(0, -2), k)
    indices = torch.from_numpy(columns).view(*scores.shape[:-1], k)
    return scores.gather(-1, indices), indices


def _smallest_columns(scores: Tensor, k: int) -> np.ndarray:
    """The k-th least of a row's group minima bounds its k-th least value, and few other values lie under it."""
    count, width = scores.shape
    depth = next((depth for depth in (_LINE, 8, 4, 2) if width >= 4 * k * depth), 1)
    bounds = np.sort(scores.view(count, depth, -1).amin(1).numpy())[:, k - 1 : k]
    found = np.flatnonzero(scores.numpy() <= bounds)
    starts = np.searchsorted(found, np.arange(count + 1) * width)
    lengths = np.diff(starts)
    if lengths.min() < k:  # NaN passes no comparison
        return scores.topk(k, largest=False).indices.numpy()
    candidates = np.full((count, lengths.max()), np.inf, bounds.dtype)
    candidates[np.arange(candidates.shape[1]) < lengths[:, None]] = scores.numpy().ravel()[found]
    return found[candidates.argsort()[:, :k] + starts[:-1, None]] - np.arange(count)[:, None] * width


def _empty_results(queries: Tensor, references: Tensor, k: int) -> tuple[Tensor, Tensor]:
    shape = (*queries.shape[:2], k)
    return queries.new_empty(shape, dtype=torch.long), queries.new_empty(shape)


@opaque(_empty_results)
def nearest_rows(queries: Tensor, references: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Rows `(B, M, k)` of the references and their squared distances, nearest first, for k of at most N."""
    if kernels.usable(queries) and k <= _KERNEL_NEIGHBORS:
        from vncore.ops.kernels import search

        return search.nearest_rows(queries, references, k)
    indices, distances = _empty_results(queries, references, k)
    if _suits_tree(queries, references):
        from scipy.spatial import KDTree

        for cloud, (points, others) in enumerate(zip(queries.detach(), references.detach(), strict=True)):
            tree = KDTree(others.numpy(), balanced_tree=False)
            lengths, rows = tree.query(points.numpy(), range(1, k + 1), workers=torch.get_num_threads())
            indices[cloud], distances[cloud] = torch.from_numpy(rows), torch.from_numpy(lengths**2)
        return indices, distances
    for place, block in distance_blocks(queries, references):
        distances[place], indices[place] = smallest(block, k)
    # Only input that is not finite can lead to a padding column.
    indices.clamp_max_(references.shape[1] - 1)
    if queries.shape[-1] == 3:
        # Differences keep the digits of short distances, which the graph's weights need.
        flat = indices.flatten(1)
        distances.zero_()
        for own, others in zip(queries.unbind(-1), references.unbind(-1), strict=True):
            offsets = others.gather(1, flat).view_as(indices) - own[..., None]
            distances.addcmul_(offsets, offsets)
    return indices, distances.clamp_min_(0)


def _suits_tree(queries: Tensor, references: Tensor) -> bool:
    return (
        queries.is_cpu
        and queries.shape[-1] <= 3
        and references.shape[1] >= _TREE_POINTS
        and queries.shape[1] >= _TREE_POINTS // 4
        and bool((queries.square().sum() + references.square().sum()).isfinite())
    )
