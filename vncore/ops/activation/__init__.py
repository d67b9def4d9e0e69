"""A Vector Neuron block's batch norm and nonlinearity, averaged over edges, with no tensor of all edges' features.

For an edge's vector p and direction d, with L = |p|, the batch norm multiplies p by the gain g = scale + shift / L.
The nonlinearity gives g r, where r = p - 0.8 (p.d / d.d) d if g p.d < 0, and otherwise r = p. So a point's output is
scale A + shift B, with A and B the means of r and r / L over its edges. Keeping A and B gives the gradients of scale
and shift, and so those of the batch's statistics, before any edge is visited: the backward pass visits each one once.
"""

import importlib
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from vncore.ops import kernels, loops
from vncore.ops.activation import blocks
from vncore.ops.activation.edges import Edges, ProjectedEdges, SingleEdges, as_edges, empty_sums
from vncore.ops.batch_norm import BatchNorm, mean_over_processes
from vncore.ops.opaque import opaque
from vncore.precision import widest_dtype

_UNROLLED_INPUTS = 16
"""The kernels and the loops unroll the product of `ProjectedEdges`, so they take no wider inputs."""


def activate_edges(edges: Edges, norm: BatchNorm | None) -> Tensor:
    """`(R, 3, C)`. The batch's statistics count each edge by its share."""
    if norm is None:
        return _Activation.apply(None, None, *edges)
    points, neighbors, channels = edges.sizes
    if channels != len(norm.weight):
        raise ValueError(f"a batch norm of {len(norm.weight)} channels was given {channels}")
    if not norm.training:
        return _Activation.apply(norm.running_affine(), None, *edges)
    moments = _length_moments([part.detach() for part in edges])
    statistics = norm.statistics(moments, points * neighbors)
    return _Activation.apply(torch.stack(norm.affine(*statistics)), torch.stack(statistics), *edges)


class _Activation(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, affine: Tensor | None, statistics: Tensor | None, *parts: Tensor) -> Tensor:
        edges, sums = as_edges(parts), []
        if isinstance(edges, SingleEdges):
            # Its A and B are made again sooner than they are stored.
            output = _implementation(edges).outputs(edges, affine)
        elif affine is None:
            (output,) = _edge_sums(list(parts), None)
        else:
            sums = _edge_sums(list(parts), affine)
            # Not in place: compiled by torch 2.11, an output that was changed in place gets no gradient.
            output = torch.addcmul(sums[0] * affine[0], sums[1], affine[1])
        ctx.part_count = len(parts)
        ctx.save_for_backward(affine, statistics, *parts, *sums)
        return output

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        affine, statistics, *saved = ctx.saved_tensors
        parts, sums = saved[: ctx.part_count], saved[ctx.part_count :]
        of_affine = torch.stack([(upstream * values).sum((0, 1)) for values in sums]) if sums else None
        if affine is not None and isinstance(edges := as_edges(parts), SingleEdges):
            of_affine = _implementation(edges).affine_gradients(edges, upstream, affine)
        wanted = list(ctx.needs_input_grad[2:])
        gradients = iter(_edge_gradients(parts, upstream, affine, of_affine, statistics, wanted))
        return of_affine, None, *[next(gradients) if needed else None for needed in wanted]


def _implementation(edges: Edges, of_inputs: bool = False) -> Any:
    """`of_inputs` asks for the gradient of the first tensor."""
    if isinstance(edges, ProjectedEdges) and (edges.inputs.shape[-1] > _UNROLLED_INPUTS or of_inputs):
        return blocks
    is_single = isinstance(edges, SingleEdges)
    # Atomic adds come in any order.
    if not is_single and not torch.are_deterministic_algorithms_enabled() and kernels.usable(edges[0]):
        return importlib.import_module("vncore.ops.kernels.activation")
    if is_single or loops.usable(edges[0]):
        return importlib.import_module("vncore.ops.loops.activation")
    return blocks


def _empty_moments(parts: Any) -> Tensor:
    return parts[0].new_empty(2, as_edges(parts).sizes.channels, dtype=widest_dtype(parts[0]))


@opaque(_empty_moments)
def _length_moments(parts: Sequence[Tensor]) -> Tensor:
    """The mean and mean square `(2, C)` of L."""
    edges = as_edges(parts)
    return _implementation(edges).length_sums(edges) / edges.sizes.points


def _empty_sums(parts: Any, affine: Tensor | None) -> list[Tensor]:
    return empty_sums(as_edges(parts), affine)


@opaque(_empty_sums)
def _edge_sums(parts: Sequence[Tensor], affine: Tensor | None) -> list[Tensor]:
    """A, and with a batch norm B."""
    edges = as_edges(parts)
    return _implementation(edges).edge_sums(edges, affine)


def _empty_gradients(parts: Any, *arguments: Any) -> list[Tensor]:
    return [part.new_empty(part.shape) for part, needed in zip(parts, arguments[-1], strict=True) if needed]


@opaque(_empty_gradients)
def _edge_gradients(
    parts: Sequence[Tensor],
    upstream: Tensor,
    affine: Tensor | None,
    of_affine: Tensor | None,
    statistics: Tensor | None,
    wanted: Sequence[bool],
) -> list[Tensor]:
    """The gradients of the wanted parts. Through the statistics, an edge's L has the gradient share (u + v L)."""
    edges = as_edges(parts)
    coefficients = None if affine is None else torch.cat([affine, torch.zeros_like(affine)])
    if coefficients is not None and statistics is not None and of_affine is not None:
        scale, (mean, variance) = coefficients[0], statistics
        of_scale, of_shift = mean_over_processes(of_affine) / edges.sizes.points
        v = scale * (mean * of_shift - of_scale) / (variance + BatchNorm.EPSILON)
        coefficients[2], coefficients[3] = -scale * of_shift - v * mean, v
    gradients = _implementation(edges, of_inputs=wanted[0]).gradients(edges, upstream, coefficients, wanted[0])
    return [gradient.contiguous() for gradient, needed in zip(gradients, wanted, strict=False) if needed]
