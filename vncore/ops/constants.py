"""Small fixed tensors, copied to each device once. A copy in every step would make the host wait for a GPU."""

import functools
from typing import Any

import torch
from torch import Tensor


def constant(values: tuple[Any, ...] | float, like: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """`like.new_tensor(values)` for a number or nested tuples of them. It is shared, so never write to it."""
    if torch.compiler.is_compiling():
        return like.new_tensor(values, dtype=dtype)
    return _stored(values, dtype or like.dtype, like.device)


@functools.cache
def _stored(values: tuple[Any, ...] | float, dtype: torch.dtype, device: torch.device) -> Tensor:
    # A tensor first made in validation's inference mode could not take part in training.
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=dtype, device=device)
