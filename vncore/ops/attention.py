"""Attention's sum over each point's neighbours, on a CPU without a tensor of all edges' values."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable


def attend(attention: Tensor, values: Tensor, indices: Tensor) -> Tensor:
    """`(G, R, S)`: in each of G groups, the sum over j of `attention[g, j, r] * values[g, indices[j, r]]`.

    `attention` is `(G, k, R)`, `values` `(G, R, S)` and `indices` `(k, R)`.
    """
    if values.is_cpu and not torch.compiler.is_compiling():
        return _Bags.apply(attention.to(values.dtype), values, indices)
    return (attention[..., None] * values[:, indices]).sum(1)


def _bag_sums(table: Tensor, rows: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    """For each group, weighted sums of its `table` `(G, R, S)`. Sum r takes the `rows` `(E,)` from `starts[r]` on."""
    groups = torch.arange(len(table), dtype=torch.int32)[:, None]
    rows, starts = rows.int() + groups * table.shape[1], starts.int() + groups * len(rows)
    flat_table = table.flatten(0, 1).contiguous()
    sums = F.embedding_bag(
        rows.flatten(), flat_table, starts.flatten(), mode="sum", per_sample_weights=weights.flatten()
    )
    return sums.view(table.shape)


class _Bags(torch.autograd.Function):
    """`embedding_bag`'s own backward pass sorts the edges of every group, and takes ten times its forward pass."""

    @staticmethod
    def forward(ctx: Any, attention: Tensor, values: Tensor, indices: Tensor) -> Tensor:
        ctx.save_for_backward(attention, values, indices)
        starts = torch.arange(0, indices.numel(), len(indices))
        return _bag_sums(values.detach(), indices.T.flatten(), starts, attention.detach().mT)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        attention, values, indices = (saved.detach() for saved in ctx.saved_tensors)
        groups, points, shared = values.shape
        # The same sums along the reversed edges.
        ends, order = indices.flatten().int().sort()
        starts = torch.searchsorted(ends, torch.arange(points, dtype=torch.int32))
        weights = attention.flatten(1).gather(1, order.expand(groups, -1))
        of_values = _bag_sums(upstream, order % points, starts, weights)

        # Whole rows multiply quickest, and a matrix product then adds up each group's channels.
        values, upstream = (part.transpose(0, 1).reshape(points, -1) for part in (values, upstream))
        grouping = torch.eye(groups, dtype=values.dtype).repeat_interleave(shared, 1)
        of_attention = [grouping @ values.index_select(0, rows).mul_(upstream).T for rows in indices]
        return torch.stack(of_attention, 1), of_values, None
