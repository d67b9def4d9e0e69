"""What happens on one edge, for any layout of the edges. Vectors are given as their three coordinates."""

from collections.abc import Sequence

import torch
from torch import Tensor

from vncore.ops.activation.edges import NEGATIVE_SLOPE

Planes = Sequence[Tensor]
_CUT = 1 - NEGATIVE_SLOPE


def _dot(first: Planes, second: Planes, start: Tensor | None = None) -> Tensor:
    total = first[0] * second[0] if start is None else torch.addcmul(start, first[0], second[0])
    return total.addcmul_(first[1], second[1]).addcmul_(first[2], second[2])


def length_terms(vectors: Planes, shares: Tensor | None, floor: Tensor) -> tuple[Tensor, Tensor]:
    """L and its square, each times the edge's share. `floor` is added to squared lengths."""
    squares = _dot(vectors, vectors, floor)
    inverse_lengths = squares.rsqrt()  # twice as fast as `sqrt`
    counted = squares if shares is None else squares.mul_(shares)
    return inverse_lengths.mul_(counted), counted


def bend_(vectors: Planes, directions: Planes, floor: Tensor, affine: Tensor | None) -> Tensor | None:
    """Overwrite each p with r. With a batch norm's scale and shift, return 1 / L."""
    along, inverse_lengths = _dot(vectors, directions).div_(_dot(directions, directions, floor)), None
    if affine is None:
        along.clamp_max_(0)
    else:
        inverse_lengths = _dot(vectors, vectors, floor).rsqrt_()
        along *= torch.addcmul(affine[0], affine[1], inverse_lengths).mul_(along).lt_(0)
    for vector, direction in zip(vectors, directions, strict=True):
        vector.addcmul_(along, direction, value=-_CUT)
    return inverse_lengths


def differentiate_(
    vectors: Planes,
    directions: Planes,
    outer: Planes,
    shares: Tensor | None,
    floor: Tensor,
    coefficients: Tensor | None,
) -> None:
    """Overwrite each p and d with its gradient, given that of the points' outputs and the scale, shift, u and v."""
    inner, gain = _dot(vectors, directions), None
    if coefficients is None:
        against = inner.clone().lt_(0)
    else:
        scale, shift, u, v = coefficients.unbind()
        squares = _dot(vectors, vectors, floor)
        inverse_lengths = squares.rsqrt()
        gain = torch.addcmul(scale, shift, inverse_lengths)
        against = (gain * inner).lt_(0)
    against /= _dot(directions, directions, floor)
    outer_along = _dot(directions, outer).mul_(against)
    along, of_along, stretch = against.mul_(inner).mul_(-_CUT), outer_along * -_CUT, None
    if coefficients is not None:
        of_gain = _dot(vectors, outer).addcmul_(of_along, inner)
        # The gradient of L, divided by L.
        stretch = torch.addcmul(v, torch.addcdiv(u, of_gain.mul_(shift), squares, value=-1), inverse_lengths)
    if shares is not None:
        shares = inner.copy_(shares)
        gain = shares if gain is None else gain.mul_(shares)
        stretch = None if stretch is None else stretch.mul_(shares)
    if gain is not None:
        of_along *= gain
        along *= gain
    shrink = outer_along.mul_(along).mul_(-2)
    for vector, direction, of_output in zip(vectors, directions, outer, strict=True):
        crossed = of_along * direction
        direction.mul_(shrink).addcmul_(along, of_output).addcmul_(of_along, vector)
        if stretch is not None:
            crossed.addcmul_(stretch, vector)
        vector.copy_(crossed.add_(of_output) if gain is None else crossed.addcmul_(gain, of_output))
