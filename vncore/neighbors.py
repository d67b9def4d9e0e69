"""Neighbour search."""

import torch
from torch import Tensor


def gather_rows(values: Tensor, indices: Tensor) -> Tensor:
    """Rows of `values` `(B, N, ...)` at `indices` `(B, *I)`, as `(B, *I, ...)`."""
    batch, count = values.shape[:2]
    offsets = torch.arange(batch, device=values.device).view(batch, *[1] * (indices.ndim - 1)) * count
    return values.flatten(0, 1).index_select(0, (indices + offsets).flatten()).view(*indices.shape, *values.shape[2:])
