"""The ways to find nearest rows: the distance matrix, whole or in blocks, a grid, a k-d tree, and a GPU kernel."""

from collections.abc import Iterator

import torch
from torch import Tensor

from vncore.ops import kernels
from vncore.ops.cells import nearest_by_cells
from vncore.ops.linear import HAS_AVX512, batched_linear
from vncore.ops.opaque import opaque
from vncore.ops.selection import CACHE_LINE, smallest
from vncore.precision import exact_dtype, full_precision

_CPU_BLOCK = 1 << 20
"""Distances in a block. Smaller blocks pay more in calls than they gain from the cache."""
_LARGEST_BLOCK = 1 << 23
_DIRECT_WORK = 1 << 16
"""Below this many differences, taking them all is quicker than setting up a matrix product."""
_ONE_PRODUCT, _ONE_SORT = 1 << 19, 512
"""Up to this many distances, preparing blocks takes longer than the search, unless longer rows need sorting."""
_TREE_POINTS = 4096 if HAS_AVX512 else 1536
"""A tree gains nothing from wide vector instructions, and blocks do."""
_CELL_QUERIES, _CELL_POINTS = 1 << 16, range(512, 4097)
"""A grid pays from this many queries of one cloud of such a size."""
_KERNEL_NEIGHBORS = 128

Place = tuple[slice, slice]


def block_width(count: int) -> int:
    """Rows of an odd number of cache lines do not evict each other; at 2,048 columns the product is 4 times slower."""
    return CACHE_LINE * (-(-count // CACHE_LINE) | 1)


def _factors(queries: Tensor, references: Tensor) -> tuple[Tensor, Tensor]:
    """`(B, D + 2, M)` and `(B, D + 2, W)`, whose columns' dot products are the squared distances."""
    (batch, size, dimensions), count = queries.shape, references.shape[1]
    width = block_width(count)
    # Wide rows vectorise as they are stored, and narrow ones only once they are transposed.
    terms, columns = dimensions + 2, size + width
    both = (
        queries.new_ones(batch, terms, columns)
        if dimensions < CACHE_LINE
        else queries.new_ones(batch, columns, terms).mT
    )
    left, right = both[..., :size], both[..., size:]
    left[:, :-2], right[:, :-2, :count] = queries.mT, references.mT
    # Distances by matrix product lose their digits far from the origin.
    coordinates = both[:, :-2].sub_(right[:, :-2, :count].mean(2, keepdim=True))
    norms = coordinates.square().sum(1)
    left[:, -2], right[:, -1] = norms[:, :size], norms[:, size:]
    right[:, -1, count:] = torch.finfo(both.dtype).max / 2
    coordinates[..., :size].mul_(-2)
    return left, right


@full_precision
def squared_distances(first: Tensor, second: Tensor) -> Tensor:
    """The whole matrix `(B, M, N)` from `(B, M, D)` to `(B, N, D)`, without gradients. It may dip just below 0."""
    left, right = _factors(first.detach(), second.detach())
    return batched_linear(left.mT.contiguous(), right.mT)[..., : second.shape[1]]


def _places(batch: int, size: int, rows: int) -> Iterator[Place]:
    """Blocks of at most `rows` rows: parts of one cloud, or several whole ones."""
    clouds = max(1, rows // max(size, 1))
    for first in range(0, batch, clouds):
        for start in range(0, size, rows):
            yield slice(first, first + clouds), slice(start, start + rows)


def distance_blocks(queries: Tensor, references: Tensor) -> Iterator[tuple[Place, Tensor]]:
    """Squared distances from `(B, M, D)` to `(B, N, D)`, a block at a time, each with its place in B x M.

    A block has a few more than N columns, which hold a huge distance. Rounding can take a distance just below 0.
    """
    left, right = _factors(queries.to(exact_dtype(queries)), references)
    _, terms, width = right.shape
    # Each block reads all references, so wide ones need enough rows to be worth it.
    size = min(max(_CPU_BLOCK, 2 * terms * width), _LARGEST_BLOCK) if queries.is_cpu else _LARGEST_BLOCK
    left = left.mT.contiguous()
    for place in _places(len(left), left.shape[1], 1 << (size // width).bit_length()):
        yield place, batched_linear(left[place], right[place[0]].mT)


def _empty_results(queries: Tensor, references: Tensor, k: int) -> tuple[Tensor, Tensor]:
    shape = (*queries.shape[:2], k)
    return queries.new_empty(shape, dtype=torch.long), queries.new_empty(shape)


@opaque(_empty_results)
def nearest_rows(queries: Tensor, references: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Rows `(B, M, k)` of the references and their squared distances, nearest first, for k of at most N."""
    if kernels.usable(queries) and k <= _KERNEL_NEIGHBORS:
        from vncore.ops.kernels import search

        return search.nearest_rows(queries, references, k)
    if queries.numel() * references.shape[1] <= _DIRECT_WORK:
        lengths, rows = torch.cdist(queries, references, compute_mode="donot_use_mm_for_euclid_dist").topk(k, -1, False)
        return rows, lengths.square_()
    is_small = queries.shape[:2].numel() * references.shape[1] <= _ONE_PRODUCT
    if queries.is_cpu and is_small and (k == 1 or references.shape[1] <= _ONE_SORT):
        return _by_one_product(queries, references, k)
    if k == 1 and _suits_cells(queries, references):
        rows = torch.stack(list(map(nearest_by_cells, queries.detach(), references.detach())))[..., None]
        return rows, _squared_gaps(queries, references, rows)
    if _suits_tree(queries, references):
        return _by_tree(queries, references, k)
    return _by_blocks(queries, references, k)


def _by_one_product(queries: Tensor, references: Tensor, k: int) -> tuple[Tensor, Tensor]:
    center = references.mean(1, keepdim=True)
    near, columns = queries - center, (references - center).mT
    if in_space := queries.shape[-1] == 3:
        columns = columns.contiguous()
    matrix = torch.baddbmm(columns.square().sum(1, keepdim=True), near, columns, alpha=-2)
    # A query's own length is the same in its whole row, so the least alone can be found without it.
    if k == 1:
        rows = smallest(matrix, 1)
        return rows, _squared_gaps(queries, references, rows)
    rows = smallest(matrix.add_(near.square().sum(2, keepdim=True)), k)
    return rows, _squared_gaps(queries, references, rows) if in_space else matrix.gather(2, rows).clamp_min_(0)


def _squared_gaps(queries: Tensor, references: Tensor, rows: Tensor) -> Tensor:
    """Differences keep the digits of short distances, which the graph's weights need."""
    if rows.shape[2] == 1:
        return references.gather(1, rows.expand_as(queries)).sub_(queries).square_().sum(2, keepdim=True)
    found = references.mT.gather(2, rows.flatten(1)[:, None].expand(-1, 3, -1)).unflatten(2, rows.shape[1:])
    return found.sub_(queries.mT[..., None]).square_().sum(1)


def _by_blocks(queries: Tensor, references: Tensor, k: int) -> tuple[Tensor, Tensor]:
    indices, distances = _empty_results(queries, references, k)
    in_space = queries.shape[-1] == 3
    for place, block in distance_blocks(queries, references):
        indices[place] = columns = smallest(block, k)
        if not in_space:
            distances[place] = block.gather(-1, columns)
        del block  # so that the next one reuses its memory, and no page is faulted in
    # Only input that is not finite can lead to a padding column.
    indices.clamp_max_(references.shape[1] - 1)
    return indices, _squared_gaps(queries, references, indices) if in_space else distances.clamp_min_(0)


def _suits_cells(queries: Tensor, references: Tensor) -> bool:
    return (
        queries.is_cpu
        and queries.shape[-1] == 3
        and queries.shape[1] >= _CELL_QUERIES
        and references.shape[1] in _CELL_POINTS
        and queries.dtype == exact_dtype(queries)
        and _are_finite(queries, references)
    )


def _suits_tree(queries: Tensor, references: Tensor) -> bool:
    return (
        queries.is_cpu
        and queries.shape[-1] <= 3
        and references.shape[1] >= _TREE_POINTS
        and queries.shape[1] >= _TREE_POINTS // 4
        and _are_finite(queries, references)
    )


def _are_finite(queries: Tensor, references: Tensor) -> bool:
    return bool((queries.square().sum() + references.square().sum()).isfinite())


def _by_tree(queries: Tensor, references: Tensor, k: int) -> tuple[Tensor, Tensor]:
    from scipy.spatial import KDTree

    indices, distances = _empty_results(queries, references, k)
    for cloud, (points, others) in enumerate(zip(queries.detach(), references.detach(), strict=True)):
        tree = KDTree(others.numpy(), balanced_tree=False)
        lengths, rows = tree.query(points.numpy(), range(1, k + 1), workers=torch.get_num_threads())
        indices[cloud], distances[cloud] = torch.from_numpy(rows), torch.from_numpy(lengths**2)
    return indices, distances
