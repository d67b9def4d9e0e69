"""Attention's sum over each point's neighbours, on a CPU without a tensor of all edges' values."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from vncore.ops import loops


def attend(attention: Tensor, values: Tensor, indices: Tensor) -> Tensor:
    """In each of G groups, the sum over j of `attention[g, j, r]` times neighbour j's `values` `(R, S, G)`.

    `indices` are `(B, N, k)`, among all R points. Each of the B clouds has edges within itself only.
    """
    if not torch.compiler.is_compiling() and loops.usable(values):
        return _InLoops.apply(attention.to(values.dtype), values, indices)
    return (attention.permute(2, 1, 0)[:, :, None] * values[indices.flatten(0, 1)]).sum(1)


class _InLoops(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, attention: Tensor, values: Tensor, indices: Tensor) -> Tensor:
        from vncore.ops.loops.attention import mixed, points_first

        arguments = points_first(attention), values, indices
        ctx.save_for_backward(*arguments)
        return mixed(*arguments)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        from vncore.ops.loops.attention import gradients

        attention, values, indices = ctx.saved_tensors
        return *gradients(attention, values, indices, upstream), None
