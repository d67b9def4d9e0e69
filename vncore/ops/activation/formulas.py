"""What happens on one edge. A vector is its three coordinates, which are tensors or the values of a loop."""

from collections.abc import Sequence
from typing import Any

from vncore.ops.activation.edges import EPSILON, NEGATIVE_SLOPE

Number = Any
Vector = Sequence[Number]
_CUT = 1 - NEGATIVE_SLOPE


def dot(first: Vector, second: Vector) -> Number:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


def _squared_length(vector: Vector) -> Number:
    return EPSILON + vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]


def cross_inputs(center: Vector, other: Vector) -> list[Vector]:
    """x_j - x_i, x_i and x_j x x_i."""
    cross = [other[axis - 2] * center[axis - 1] - other[axis - 1] * center[axis - 2] for axis in range(3)]
    return [[far - near for far, near in zip(other, center, strict=True)], center, cross]


def length_terms(vector: Vector) -> tuple[Number, Number]:
    """L and its square."""
    square = _squared_length(vector)
    return square * square.rsqrt(), square


def bent(vector: Vector, direction: Vector, affine: Sequence[Number] | None) -> list[Vector]:
    """r, and with a batch norm's scale and shift also r / L."""
    inner = dot(vector, direction)
    inverse_length = None if affine is None else _squared_length(vector).rsqrt()
    signed = inner if affine is None else (affine[0] + affine[1] * inverse_length) * inner
    along = (inner * _squared_length(direction).reciprocal() * -_CUT).where(signed < 0, 0.0)
    result = [own + along * other for own, other in zip(vector, direction, strict=True)]
    return [result] if affine is None else [result, [part * inverse_length for part in result]]


def output(vector: Vector, direction: Vector, affine: Sequence[Number] | None) -> Vector:
    """g r."""
    result, *unit = bent(vector, direction, affine)
    if affine is None:
        return result
    return [affine[0] * own + affine[1] * short for own, short in zip(result, *unit, strict=True)]


def gradients(
    vector: Vector, direction: Vector, outer: Vector, share: Number, coefficients: Sequence[Number] | None
) -> tuple[Vector, Vector]:
    """Of p and d, given that of the point's output, the edge's share, and a batch norm's scale, shift, u and v."""
    inner = signed = dot(vector, direction)
    weight = share
    if coefficients is not None:
        scale, shift, u, v = coefficients
        inverse_length = _squared_length(vector).rsqrt()
        gain = scale + shift * inverse_length
        signed, weight = gain * inner, gain * share
    against = _squared_length(direction).reciprocal().where(signed < 0, 0.0)
    outer_along = dot(direction, outer) * against
    along, of_inner = against * inner * weight * -_CUT, outer_along * weight * -_CUT
    shrink = outer_along * along * -2.0
    of_vector = [weight * o + of_inner * d for o, d in zip(outer, direction, strict=True)]
    if coefficients is not None:
        of_gain = dot(vector, outer) + outer_along * inner * -_CUT
        # The gradient of L, divided by L.
        stretch = (v + (u - of_gain * shift * inverse_length * inverse_length) * inverse_length) * share
        of_vector = [part + stretch * p for part, p in zip(of_vector, vector, strict=True)]
    return of_vector, [along * o + of_inner * p + shrink * d for o, p, d in zip(outer, vector, direction, strict=True)]
