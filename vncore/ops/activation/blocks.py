"""The activation in plain torch, on blocks of points that fit the cache.

A block is `(3, 2, k, n, C)`: axis, vector or direction, neighbour, point, channel. So each operation runs along n x C
consecutive numbers, which vectorises however few channels there are.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from vncore.ops.activation import formulas
from vncore.ops.activation.edges import EPSILON, Edges, ProjectedEdges, SingleEdges, SummedEdges, empty_sums
from vncore.precision import widest_dtype

_CPU_BLOCK = 1 << 16
_GPU_BLOCK = 1 << 22


def _block_points(edges: Edges) -> int:
    points, neighbors, channels = edges.sizes
    size = _CPU_BLOCK * torch.get_num_threads() if edges[0].is_cpu else _GPU_BLOCK
    return max(1, min(points, size // (neighbors * channels)))


def _planar(products: Tensor) -> Tensor:
    """`(R, 3, 2 C)` as `(3, 2, R, C)`."""
    return products.unflatten(-1, (2, -1)).permute(1, 2, 0, 3)


def _blocks(edges: Edges, halves: int = 2) -> Iterator[tuple[slice, Tensor, Tensor | None]]:
    """Each block's points, its products, free to be overwritten, and its shares. One half leaves the directions out."""
    step = _block_points(edges)
    spans = [slice(start, start + step) for start in range(0, edges.sizes.points, step)]
    if isinstance(edges, SingleEdges):
        return ((rows, _centers(edges, rows, halves), None) for rows in spans)
    products = (_summed if isinstance(edges, SummedEdges) else _projected)(edges, spans, halves)  # type: ignore[arg-type]
    return zip(spans, products, edges.shares.T.contiguous()[..., None].split(step, 1), strict=True)


def _centers(edges: SingleEdges | SummedEdges, rows: slice, halves: int) -> Tensor:
    return _planar(edges.centers[rows])[:, :halves, None].clone(memory_format=torch.contiguous_format)


def _summed(edges: SummedEdges, spans: list[slice], halves: int) -> Iterator[Tensor]:
    points, _, channels = edges.sizes
    others = _planar(edges.others)[:, :halves].reshape(-1, channels).contiguous()
    planes = points * torch.arange(3 * halves, device=others.device).view(3, halves, 1, 1)
    for rows in spans:
        indices = edges.indices[rows].T.contiguous() + planes
        gathered = others.index_select(0, indices.flatten()).view(*indices.shape, channels)
        yield gathered.add_(_centers(edges, rows, halves))


def _inputs(edges: ProjectedEdges, rows: slice) -> Tensor:
    """`(F, 3 k n)`."""
    return edges.inputs[rows].permute(3, 2, 1, 0).flatten(1)


def _projected(edges: ProjectedEdges, spans: list[slice], halves: int) -> Iterator[Tensor]:
    _, neighbors, channels = edges.sizes
    weights = edges.weight.unflatten(0, (2, -1))[:halves].mT.contiguous()
    for rows in spans:
        products = torch.bmm(_inputs(edges, rows).T.expand(halves, -1, -1), weights)
        yield products.view(halves, 3, neighbors, -1, channels).transpose(0, 1)


def _tiled(values: Tensor, edges: Edges) -> Tensor:
    """`(..., C)` repeated for each point of a block."""
    return values[..., None, :].expand(*values.shape[:-1], _block_points(edges), -1).contiguous()


def _floor(edges: Edges) -> Tensor:
    return _tiled(edges[0].new_full((edges.sizes.channels,), EPSILON), edges)


def _over_neighbors(values: Tensor) -> Tensor:
    return values.sum(-3) if values.shape[-3] > 1 else values.squeeze(-3)


def length_sums(edges: Edges) -> Tensor:
    floor = _floor(edges)
    totals = floor.new_zeros(2, *floor.shape, dtype=widest_dtype(floor))
    for _, products, shares in _blocks(edges, halves=1):
        count = products.shape[-2]
        terms = formulas.length_terms(products[:, 0].unbind(), shares, floor[:count])
        for total, values in zip(totals, terms, strict=True):
            total[:count].add_(_over_neighbors(values))
    return totals.sum(1)


def edge_sums(edges: Edges, affine: Tensor | None) -> list[Tensor]:
    sums = empty_sums(edges, affine)
    floor, tiles = _floor(edges), None if affine is None else _tiled(affine, edges)
    for rows, products, shares in _blocks(edges):
        (vectors, directions), count = products.unbind(1), products.shape[-2]
        own_tiles = None if tiles is None else tiles[:, :count]
        inverse_lengths = formulas.bend_(vectors.unbind(), directions.unbind(), floor[:count], own_tiles)
        if shares is not None:
            vectors *= directions[0].copy_(shares)  # spread out, so that the product vectorises
        sums[0][rows] = _over_neighbors(vectors).transpose(0, 1)
        if inverse_lengths is not None:
            sums[1][rows] = _over_neighbors(vectors.mul_(inverse_lengths)).transpose(0, 1)
    return sums


def gradients(edges: Edges, upstream: Tensor, coefficients: Tensor | None, of_inputs: bool) -> list[Tensor]:
    """Of the recipe's first one or two tensors. `coefficients` `(4, C)` are scale, shift, u and v."""
    blocks = _block_gradients(edges, upstream, coefficients)
    if isinstance(edges, ProjectedEdges):
        return _projected_gradients(edges, blocks, of_inputs)
    of_centers = edges.centers.new_empty(edges.centers.shape)
    of_others = [edges.others.new_zeros(edges.others.shape)] if isinstance(edges, SummedEdges) else []
    for rows, block in blocks:
        _planar(of_centers[rows]).copy_(_over_neighbors(block))
        if isinstance(edges, SummedEdges):
            by_edge = block.permute(2, 3, 0, 1, 4).flatten(0, 1).flatten(1)
            of_others[0].flatten(1).index_add_(0, edges.indices[rows].T.flatten(), by_edge)
    return [of_centers, *of_others]


def _projected_gradients(
    edges: ProjectedEdges, blocks: Iterator[tuple[slice, Tensor]], of_inputs: bool
) -> list[Tensor]:
    weights = edges.weight.unflatten(0, (2, -1))
    of_weights = weights.new_zeros(weights.mT.shape)
    of_edges = edges.inputs.new_empty(edges.inputs.shape if of_inputs else 0)
    for rows, block in blocks:
        halves = block.transpose(0, 1).flatten(1, 3)
        of_weights.baddbmm_(_inputs(edges, rows).expand(2, -1, -1), halves)
        if of_inputs:
            of_edges[rows] = (halves @ weights).sum(0).view(3, *block.shape[2:4], -1).permute(2, 1, 0, 3)
    return [of_edges, of_weights.mT.flatten(0, 1)]


def _block_gradients(edges: Edges, upstream: Tensor, coefficients: Tensor | None) -> Iterator[tuple[slice, Tensor]]:
    floor, tiles = _floor(edges), None if coefficients is None else _tiled(coefficients, edges)
    for rows, products, shares in _blocks(edges):
        (vectors, directions), count = products.unbind(1), products.shape[-2]
        outer = upstream[rows].transpose(0, 1).contiguous()
        own_tiles = None if tiles is None else tiles[:, :count]
        formulas.differentiate_(vectors.unbind(), directions.unbind(), outer.unbind(), shares, floor[:count], own_tiles)
        yield rows, products
