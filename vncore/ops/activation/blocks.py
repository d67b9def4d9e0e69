"""The activation in plain torch, on blocks of points that fit the cache.

A block is `(3, 2, k, n, C)`: axis, vector or direction, neighbour, point, channel. So each operation runs along n x C
consecutive numbers, which vectorises however few channels there are.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from vncore.ops.activation.edges import EPSILON, NEGATIVE_SLOPE, Edges

_CPU_BLOCK = 1 << 16
_GPU_BLOCK = 1 << 22
_CUT = 1 - NEGATIVE_SLOPE


def _block_points(edges: Edges) -> int:
    points, neighbors, channels = edges.sizes
    size = _CPU_BLOCK * torch.get_num_threads() if edges.leading.is_cpu else _GPU_BLOCK
    return max(1, min(points, size // (neighbors * channels)))


def _planar(products: Tensor) -> Tensor:
    """`(R, 3, 2 C)` as `(3, 2, R, C)`."""
    return products.unflatten(-1, (2, -1)).permute(1, 2, 0, 3)


def _blocks(edges: Edges, halves: int = 2) -> Iterator[tuple[slice, Tensor, Any]]:
    """Each block's points, its products, free to be overwritten, and its shares. One half leaves the directions out."""
    (points, _, channels), step = edges.sizes, _block_points(edges)
    if edges.others is not None:
        others = _planar(edges.others)[:, :halves].reshape(-1, channels).contiguous()
        planes = points * torch.arange(3 * halves, device=others.device).view(3, halves, 1, 1)
    for start in range(0, points, step):
        rows = slice(start, start + step)
        if edges.centers is None:
            inputs = edges.inputs[rows].permute(2, 1, 0, 3).contiguous()
            weights = edges.weight.unflatten(0, (2, -1))[:halves].mT
            products = inputs.new_empty(halves, *inputs.shape[:-1], channels)
            for half, weight in zip(products, weights, strict=True):
                torch.mm(inputs.flatten(0, -2), weight, out=half.view(-1, channels))
            products = products.transpose(0, 1)
        else:
            products = _planar(edges.centers[rows])[:, :halves, None].clone(memory_format=torch.contiguous_format)
        if edges.others is not None:
            indices = edges.indices[rows].T.contiguous() + planes
            products = others.index_select(0, indices.flatten()).view(*indices.shape, channels).add_(products)
        yield rows, products, None if edges.shares is None else edges.shares[rows].T[..., None]


def _dot(first: Tensor, second: Tensor, start: Tensor | None = None) -> Tensor:
    total = first[0] * second[0] if start is None else torch.addcmul(start, first[0], second[0])
    return total.addcmul_(first[1], second[1]).addcmul_(first[2], second[2])


def _tiled(values: Tensor, edges: Edges) -> Tensor:
    """`(..., C)` repeated for each point of a block."""
    return values[..., None, :].expand(*values.shape[:-1], _block_points(edges), -1).contiguous()


def _over_neighbors(values: Tensor) -> Tensor:
    return values.sum(-3) if values.shape[-3] > 1 else values.squeeze(-3)


def length_sums(edges: Edges) -> Tensor:
    channels = edges.sizes[2]
    floor = edges.leading.new_full((_block_points(edges), channels), EPSILON)
    totals = floor.new_zeros(2, *floor.shape, dtype=torch.float64)
    for _, products, shares in _blocks(edges, halves=1):
        count = products.shape[-2]
        squares = _dot(products[:, 0], products[:, 0], floor[:count])
        inverse_lengths = squares.rsqrt()  # twice as fast as `sqrt`
        counted = squares if shares is None else squares.mul_(shares)
        totals[0, :count] += _over_neighbors(inverse_lengths.mul_(counted))
        totals[1, :count] += _over_neighbors(counted)
    return totals.sum(1)


def write_sums(edges: Edges, affine: Tensor | None, sums: list[Tensor]) -> None:
    floor = edges.leading.new_full((_block_points(edges), edges.sizes[2]), EPSILON)
    tiles = None if affine is None else _tiled(affine, edges)
    for rows, products, shares in _blocks(edges):
        (vectors, directions), count = products.unbind(1), products.shape[-2]
        along = _dot(vectors, directions).div_(_dot(directions, directions, floor[:count]))
        if tiles is None:
            along.clamp_max_(0)
        else:
            inverse_lengths = _dot(vectors, vectors, floor[:count]).rsqrt_()
            scale, shift = tiles[:, :count]
            along *= torch.addcmul(scale, shift, inverse_lengths).mul_(along).lt_(0)
        vectors.addcmul_(along, directions, value=-_CUT)
        if shares is not None:
            vectors *= along.copy_(shares)
        sums[0][rows] = _over_neighbors(vectors).transpose(0, 1)
        if tiles is not None:
            sums[1][rows] = _over_neighbors(vectors.mul_(inverse_lengths)).transpose(0, 1)


def gradients(edges: Edges, upstream: Tensor, coefficients: Tensor | None, of_inputs: bool) -> Edges:
    """`coefficients` `(4, C)` are scale, shift, u and v."""
    floor = edges.leading.new_full((_block_points(edges), edges.sizes[2]), EPSILON)
    tiles = None if coefficients is None else _tiled(coefficients, edges)
    names = ["others", "weight", *["inputs"] * of_inputs]
    totals = Edges(
        None if edges.centers is None else edges.centers.new_empty(edges.centers.shape),  # type: ignore[arg-type]
        **{name: part.new_zeros(part.shape) for name in names if (part := getattr(edges, name)) is not None},
    )
    for rows, products, shares in _blocks(edges):
        count = products.shape[-2]
        outer = upstream[rows].transpose(0, 1).contiguous()[:, None]
        block = _block_gradient(products, outer, shares, floor[:count], None if tiles is None else tiles[:, :count])
        if edges.centers is None:
            inputs = edges.inputs[rows].permute(2, 1, 0, 3).contiguous()
            halves = block.transpose(0, 1).flatten(1, 3)
            for half, total in zip(halves, totals.weight.chunk(2), strict=True):
                total += (inputs.flatten(0, -2).T @ half).T
            if of_inputs:
                of_block = (halves @ edges.weight.unflatten(0, (2, -1))).sum(0)
                totals.inputs[rows] = of_block.view_as(inputs).permute(2, 1, 0, 3)
        else:
            _planar(totals.centers[rows]).copy_(_over_neighbors(block))
        if edges.others is not None:
            by_edge = block.permute(2, 3, 0, 1, 4).flatten(0, 1).flatten(1)
            totals.others.flatten(1).index_add_(0, edges.indices[rows].T.flatten(), by_edge)
    return totals


def _block_gradient(
    products: Tensor, outer: Tensor, shares: Tensor | None, floor: Tensor, coefficients: Tensor | None
) -> Tensor:
    """The gradient of a block's products, given that of its points' outputs, `outer` `(3, 1, n, C)`."""
    vectors, directions = products.unbind(1)
    inner = _dot(vectors, directions)
    if coefficients is None:
        gain, against = None, inner.clone().lt_(0)
    else:
        scale, shift, u, v = coefficients
        squares = _dot(vectors, vectors, floor)
        inverse_lengths = squares.rsqrt()
        gain = torch.addcmul(scale, shift, inverse_lengths)
        against = (gain * inner).lt_(0)
    against /= _dot(directions, directions, floor)
    outer_along = _dot(directions, outer).mul_(against)
    along = against.mul_(inner)
    if shares is not None:
        shares = torch.empty_like(inner).copy_(shares)
        gain = shares if gain is None else gain.mul_(shares)

    result = torch.empty_like(products)
    of_vectors, of_directions = result.unbind(1)
    of_along = outer_along * -_CUT
    along *= -_CUT
    if gain is None:
        torch.addcmul(outer, of_along, directions, out=of_vectors)
    else:
        of_along *= gain
        along *= gain
        torch.mul(gain, outer, out=of_vectors).addcmul_(of_along, directions)
    torch.mul(along, outer, out=of_directions).addcmul_(of_along, vectors)
    of_directions.addcmul_(along.mul_(outer_along), directions, value=-2)
    if coefficients is not None:
        of_gain = _dot(vectors, outer).addcmul_(outer_along, inner, value=-_CUT)
        # The gradient of L, divided by L.
        stretch = torch.addcmul(v, torch.addcdiv(u, of_gain.mul_(shift), squares, value=-1), inverse_lengths)
        of_vectors.addcmul_(stretch if shares is None else stretch.mul_(shares), vectors)
    return result
