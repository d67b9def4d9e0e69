"""The activation in plain torch, on blocks of points, for where neither a kernel nor a loop can run."""

from collections.abc import Iterator

import torch
from torch import Tensor

from vncore.ops.activation import formulas
from vncore.ops.activation.edges import ProjectedEdges, SummedEdges, empty_sums
from vncore.precision import widest_dtype

Edges = SummedEdges | ProjectedEdges
_CPU_BLOCK = 1 << 16
_GPU_BLOCK = 1 << 22


def _blocks(edges: Edges) -> Iterator[tuple[slice, formulas.Vector, formulas.Vector, Tensor]]:
    """Each block's points, and on its edges `(n, k, C)` the vectors, the directions and the shares."""
    points, neighbors, channels = edges.sizes
    size = _CPU_BLOCK * torch.get_num_threads() if edges[0].is_cpu else _GPU_BLOCK
    step = max(1, size // (neighbors * channels))
    for start in range(0, points, step):
        rows = slice(start, start + step)
        if isinstance(edges, SummedEdges):
            products = edges.others[edges.indices.flatten(0, 1)[rows]].add_(edges.centers[rows, None])
        else:
            products = edges.inputs[rows] @ edges.weight.T
        vectors, directions = products.unflatten(-1, (2, -1)).permute(3, 2, 0, 1, 4).contiguous()
        yield rows, vectors.unbind(), directions.unbind(), edges.shares[rows, :, None]


def length_sums(edges: Edges) -> Tensor:
    totals = edges.shares.new_zeros(2, edges.sizes.channels, dtype=widest_dtype(edges.shares))
    for _, vectors, _, shares in _blocks(edges):
        totals += torch.stack([(terms * shares).sum((0, 1)) for terms in formulas.length_terms(vectors)])
    return totals


def edge_sums(edges: Edges, affine: Tensor | None) -> list[Tensor]:
    sums = empty_sums(edges, affine)
    for rows, vectors, directions, shares in _blocks(edges):
        terms = formulas.bent(vectors, directions, None if affine is None else affine.unbind())
        for total, planes in zip(sums, terms, strict=True):
            total[rows] = torch.stack([(plane * shares).sum(1) for plane in planes], dim=1)
    return sums


def gradients(edges: Edges, upstream: Tensor, coefficients: Tensor | None, of_inputs: bool) -> list[Tensor]:
    """Of the recipe's first two tensors. `coefficients` `(4, C)` are scale, shift, u and v."""
    of_first = edges[0].new_empty(edges[0].shape if of_inputs or isinstance(edges, SummedEdges) else 0)
    of_second = edges[1].new_zeros(edges[1].shape)
    numbers = None if coefficients is None else coefficients.unbind()
    for rows, vectors, directions, shares in _blocks(edges):
        halves = formulas.gradients(vectors, directions, upstream[rows, None].unbind(2), shares, numbers)
        planes = [plane for pair in zip(*halves, strict=True) for plane in pair]
        of_products = torch.stack(planes, dim=2).unflatten(2, (3, 2)).flatten(3)
        if isinstance(edges, SummedEdges):
            of_first[rows] = of_products.sum(1)
            ends = edges.indices.flatten(0, 1)[rows].flatten()
            of_second.flatten(1).index_add_(0, ends, of_products.flatten(0, 1).flatten(1))
        else:
            of_second.addmm_(of_products.flatten(0, 2).T, edges.inputs[rows].flatten(0, 2))
            if of_inputs:
                of_first[rows] = of_products @ edges.weight
    return [of_first, of_second]
