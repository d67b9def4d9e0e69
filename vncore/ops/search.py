"""The ways to find nearest rows: a GPU's kernel, a CPU's loops, a k-d tree, and blocks of the distance matrix."""

from collections.abc import Iterator

import torch
from torch import Tensor

from vncore.ops import kernels, loops
from vncore.ops.linear import HAS_AVX512, batched_linear
from vncore.ops.opaque import opaque
from vncore.precision import exact_dtype, full_precision

_CACHE_LINE = 16
"""In float32 numbers."""
_CPU_BLOCK = 1 << 20
"""Distances in a block. Smaller blocks pay more in calls than they gain from the cache."""
_LARGEST_BLOCK = 1 << 23
_DIRECT_DIMENSIONS, _DIRECT_WORK = 32, 1 << 25
"""Within either, taking all the differences is quicker than a matrix product."""
_TREE_POINTS = 12288 if HAS_AVX512 else 6144
"""A tree gains nothing from wide vector instructions, and a loop does."""
_BOX_QUERIES, _BOX_POINTS = 8192, range(1024, 1 << 15)
"""From this many queries of a cloud of such a size, it pays to sort the cloud into boxes."""
_MOST_NEIGHBORS = 128
"""That a kernel or a loop keeps."""

Place = tuple[slice, slice]


def _block_width(count: int) -> int:
    """Rows of an odd number of cache lines do not evict each other; at 2,048 columns the product is 4 times slower."""
    return _CACHE_LINE * (-(-count // _CACHE_LINE) | 1)


def _factors(queries: Tensor, references: Tensor) -> tuple[Tensor, Tensor]:
    """`(B, D + 2, M)` and `(B, D + 2, W)`, whose columns' dot products are the squared distances."""
    (batch, size, dimensions), count = queries.shape, references.shape[1]
    width = _block_width(count)
    # Wide rows vectorise as they are stored, and narrow ones only once they are transposed.
    terms, columns = dimensions + 2, size + width
    both = (
        queries.new_ones(batch, terms, columns)
        if dimensions < _CACHE_LINE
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
    clouds, size, _ = queries.shape
    return queries.new_empty(clouds, size, k, dtype=torch.long), queries.new_empty(clouds, size, k)


@opaque(_empty_results)
def nearest_rows(queries: Tensor, references: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Rows `(B, M, k)` of the references and their squared distances, nearest first, for k of at most N."""
    (clouds, size, dimensions), count = queries.shape, references.shape[1]
    if k <= _MOST_NEIGHBORS and kernels.usable(queries):
        from vncore.ops.kernels import search

        return search.nearest_rows(queries, references, k)
    results = _empty_results(queries, references, k)
    if not clouds * size:
        return results
    in_loops = k <= _MOST_NEIGHBORS and loops.usable(queries)
    is_direct = dimensions <= _DIRECT_DIMENSIONS or clouds * size * dimensions * count <= _DIRECT_WORK
    if in_loops and k == 1 and size >= _BOX_QUERIES and _suits_boxes(queries, references):
        from vncore.ops.loops.boxes import by_boxes

        by_boxes(queries, references, *results)
    elif count >= _TREE_POINTS and _suits_tree(queries, references):
        _by_tree(queries, references, *results)
    elif in_loops and is_direct:
        from vncore.ops.loops.search import by_differences

        by_differences(queries, references, *results)
    else:
        _by_blocks(queries, references, *results, in_loops)
    return results


def _by_blocks(queries: Tensor, references: Tensor, indices: Tensor, distances: Tensor, in_loops: bool) -> None:
    for place, block in distance_blocks(queries, references):
        if in_loops:
            from vncore.ops.loops.search import smallest

            smallest(block, indices[place], distances[place])
        else:
            distances[place], indices[place] = block.topk(indices.shape[-1], largest=False)
        del block  # so that the next one reuses its memory, and no page is faulted in
    # Only input that is not finite can lead to a padding column.
    indices.clamp_max_(references.shape[1] - 1)
    distances.clamp_min_(0)
    if queries.shape[-1] == 3:
        # Differences keep the digits of short distances, which the graph's weights need.
        found = references.mT.gather(2, indices.flatten(1)[:, None].expand(-1, 3, -1)).unflatten(2, indices.shape[1:])
        distances.copy_(found.sub_(queries.mT[..., None]).square_().sum(1))


def _suits_tree(queries: Tensor, references: Tensor) -> bool:
    return (
        queries.is_cpu
        and queries.shape[-1] <= 3
        and queries.shape[1] >= _TREE_POINTS // 4
        and _are_finite(queries, references)
    )


def _suits_boxes(queries: Tensor, references: Tensor) -> bool:
    return queries.shape[-1] == 3 and references.shape[1] in _BOX_POINTS and _are_finite(queries, references)


def _are_finite(queries: Tensor, references: Tensor) -> bool:
    return bool((queries.square().sum() + references.square().sum()).isfinite())


def _by_tree(queries: Tensor, references: Tensor, indices: Tensor, distances: Tensor) -> None:
    from scipy.spatial import KDTree

    ranks = range(1, indices.shape[-1] + 1)
    for cloud, (points, others) in enumerate(zip(queries.detach(), references.detach(), strict=True)):
        tree = KDTree(others.numpy(), balanced_tree=False)
        lengths, rows = tree.query(points.numpy(), ranks, workers=torch.get_num_threads())
        indices[cloud], distances[cloud] = torch.from_numpy(rows), torch.from_numpy(lengths**2)
