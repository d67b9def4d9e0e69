# mypy: allow-untyped-defs
# Triton reads annotations as argument types, so its functions carry only `tl.constexpr`.
"""`vncore.ops.activation.blocks` as kernels. A lane holds one channel of one point, and walks over that point's edges.

A vector is a tuple of its three coordinates. With F = 0 the products are `first[i] + second[indices[i, j]]`, the
centers and the others. Otherwise they are `first[i, j] @ second.T`, the inputs, of width F, and the weight.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from vncore.ops.activation.edges import EPSILON, NEGATIVE_SLOPE, ProjectedEdges, SummedEdges, empty_sums

Edges = SummedEdges | ProjectedEdges
_EPSILON = tl.constexpr(EPSILON)
_CUT = tl.constexpr(1 - NEGATIVE_SLOPE)
_LANES = tl.constexpr(128)


@triton.jit
def _lanes(R, C):
    """Lanes past the end repeat the last point, so that only writes need a mask."""
    lanes = tl.program_id(0).to(tl.int64) * _LANES + tl.arange(0, _LANES)
    return tl.minimum(lanes // C, R - 1), lanes % C, lanes // C < R


@triton.jit
def _load(start, stride):
    return tl.load(start), tl.load(start + stride), tl.load(start + 2 * stride)


@triton.jit
def _store(start, stride, vector, mask):
    for axis in tl.static_range(3):
        tl.store(start + axis * stride, vector[axis], mask=mask)


@triton.jit
def _atomic_add(start, stride, vector, mask):
    for axis in tl.static_range(3):
        tl.atomic_add(start + axis * stride, vector[axis], mask=mask, sem="relaxed")


@triton.jit
def _zero_vector():
    zeros = tl.zeros((_LANES,), tl.float32)
    return zeros, zeros, zeros


@triton.jit
def _dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@triton.jit
def _times(factor, a):
    return factor * a[0], factor * a[1], factor * a[2]


@triton.jit
def _plus(a, factor, b):
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@triton.jit
def _product(first, second, indices, point, edge, column, C, F: tl.constexpr):
    """Columns below C are vectors, and the rest directions."""
    if F == 0:
        other = tl.load(indices + edge)
        total = _plus(_load(first + point * 6 * C + column, 2 * C), 1.0, _load(second + other * 6 * C + column, 2 * C))
    else:
        total = _zero_vector()
        for feature in tl.static_range(F):
            total = _plus(total, tl.load(second + column * F + feature), _load(first + edge * 3 * F + feature, F))
    return total


@triton.jit
def _length_sums(first, second, indices, shares, R, K, C, sums, squares, F: tl.constexpr):
    point, channel, inside = _lanes(R, C)
    total, total_square = tl.zeros((_LANES,), tl.float32), tl.zeros((_LANES,), tl.float32)
    for neighbor in range(K):
        edge = point * K + neighbor
        vector = _product(first, second, indices, point, edge, channel, C, F)
        share, square = tl.load(shares + edge), _dot(vector, vector) + _EPSILON
        total += share * tl.sqrt(square)
        total_square += share * square
    tl.store(sums + point * C + channel, total, mask=inside)
    tl.store(squares + point * C + channel, total_square, mask=inside)


@triton.jit
def _edge_sums(first, second, indices, shares, R, K, C, affine, plain, unit, F: tl.constexpr, NORM: tl.constexpr):
    point, channel, inside = _lanes(R, C)
    scale, shift = tl.load(affine + channel), tl.load(affine + C + channel)
    plain_sum, unit_sum = _zero_vector(), _zero_vector()
    for neighbor in range(K):
        edge = point * K + neighbor
        vector = _product(first, second, indices, point, edge, channel, C, F)
        direction = _product(first, second, indices, point, edge, C + channel, C, F)
        share, inner = tl.load(shares + edge), _dot(vector, direction)
        length = tl.sqrt(_dot(vector, vector) + _EPSILON)
        along = tl.where((scale + shift / length) * inner < 0, inner / (_dot(direction, direction) + _EPSILON), 0.0)
        bent = _plus(vector, along * -_CUT, direction)
        plain_sum, unit_sum = _plus(plain_sum, share, bent), _plus(unit_sum, share / length, bent)
    _store(plain + point * 3 * C + channel, C, plain_sum, inside)
    if NORM:
        _store(unit + point * 3 * C + channel, C, unit_sum, inside)


@triton.jit
def _gradients(
    first,
    second,
    indices,
    shares,
    R,
    K,
    C,
    upstream,
    coefficients,
    own,
    of_others,
    F: tl.constexpr,
    SLOTS: tl.constexpr,
):
    """`own` takes the gradient of the centers, or each point's part `(R, 2 C, F)` of the weight's."""
    point, channel, inside = _lanes(R, C)
    scale, shift, u = _load(coefficients + channel, C)
    v = tl.load(coefficients + 3 * C + channel)
    outer = _load(upstream + point * 3 * C + channel, C)
    vector_sum, direction_sum = _zero_vector(), _zero_vector()
    slots = tl.arange(0, SLOTS)[:, None]
    vector_weight, direction_weight = tl.zeros((SLOTS, _LANES), tl.float32), tl.zeros((SLOTS, _LANES), tl.float32)
    for neighbor in range(K):
        edge = point * K + neighbor
        vector = _product(first, second, indices, point, edge, channel, C, F)
        direction = _product(first, second, indices, point, edge, C + channel, C, F)
        share, inner, square = tl.load(shares + edge), _dot(vector, direction), _dot(vector, vector) + _EPSILON
        length = tl.sqrt(square)
        gain = scale + shift / length
        against = tl.where(gain * inner < 0, 1 / (_dot(direction, direction) + _EPSILON), 0.0)
        along, outer_along = against * inner, against * _dot(direction, outer)
        of_gain = _dot(vector, outer) - outer_along * inner * _CUT
        stretch = share * (v + (u - of_gain * shift / square) / length)
        of_vector = _plus(_times(share * gain, _plus(outer, outer_along * -_CUT, direction)), stretch, vector)
        of_direction = _plus(_plus(_times(along, outer), outer_along, vector), -2 * along * outer_along, direction)
        of_direction = _times(share * gain * -_CUT, of_direction)
        if F == 0:
            vector_sum, direction_sum = _plus(vector_sum, 1.0, of_vector), _plus(direction_sum, 1.0, of_direction)
            other = of_others + tl.load(indices + edge) * 6 * C + channel
            _atomic_add(other, 2 * C, of_vector, inside)
            _atomic_add(other + C, 2 * C, of_direction, inside)
        else:
            for feature in tl.static_range(F):
                inputs = _load(first + edge * 3 * F + feature, F)
                vector_weight += tl.where(slots == feature, _dot(inputs, of_vector)[None, :], 0.0)
                direction_weight += tl.where(slots == feature, _dot(inputs, of_direction)[None, :], 0.0)
    if F == 0:
        _store(own + point * 6 * C + channel, 2 * C, vector_sum, inside)
        _store(own + point * 6 * C + C + channel, 2 * C, direction_sum, inside)
    else:
        places, kept = own + (point * 2 * C + channel)[None, :] * F + slots, inside[None, :] & (slots < F)
        tl.store(places, vector_weight, mask=kept)
        tl.store(places + C * F, direction_weight, mask=kept)


def _input_width(edges: Edges) -> int:
    return edges.inputs.shape[-1] if isinstance(edges, ProjectedEdges) else 0


def _launch(kernel: Any, edges: Edges, *arguments: Tensor, **constants: int) -> None:
    points, _, channels = edges.sizes
    # Projected edges have no indices, so their shares also fill that place.
    tensors = (part.contiguous() for part in (*edges[:3], edges.shares))
    with torch.cuda.device_of(edges.shares):
        kernel[(triton.cdiv(points * channels, _LANES.value),)](
            *tensors, *edges.sizes, *arguments, F=_input_width(edges), **constants
        )


def _or_identity(coefficients: Tensor | None, edges: Edges) -> Tensor:
    """No batch norm is a scale of 1, and nothing else."""
    if coefficients is None:
        coefficients = edges.shares.new_zeros(4, edges.sizes.channels)
        coefficients[0].fill_(1)
    return coefficients.contiguous()


def length_sums(edges: Edges) -> Tensor:
    sums = edges.shares.new_empty(2, edges.sizes.points, edges.sizes.channels)
    _launch(_length_sums, edges, *sums)
    return sums.sum(1, dtype=torch.float64)


def edge_sums(edges: Edges, affine: Tensor | None) -> list[Tensor]:
    sums = empty_sums(edges, affine)
    _launch(_edge_sums, edges, _or_identity(affine, edges), sums[0], sums[-1], NORM=affine is not None)
    return sums


def gradients(edges: Edges, upstream: Tensor, coefficients: Tensor | None, of_inputs: bool) -> list[Tensor]:
    width, (points, _, channels) = _input_width(edges), edges.sizes
    own = upstream.new_empty((points, 2 * channels, width) if width else (points, 3, 2 * channels))
    of_others = own if width else torch.zeros_like(own)
    arguments = upstream.contiguous(), _or_identity(coefficients, edges), own, of_others
    _launch(_gradients, edges, *arguments, SLOTS=triton.next_power_of_2(max(width, 1)))
    return [own.new_empty(0), own.sum(0)] if width else [own, of_others]
