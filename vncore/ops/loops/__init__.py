"""Loops that LLVM builds for this CPU on first use: to a CPU what `kernels` is to a GPU.

Their modules import llvmlite, so callers import them only once `usable` has said yes.
"""

import functools

import torch
from torch import Tensor

from vncore.ops import kernels


@functools.cache
def _can_build() -> bool:
    try:
        from vncore.ops.loops.launch import loop

        loop(lambda task: None)(1)
    except (ImportError, OSError, AttributeError, RuntimeError):  # such as a system that forbids new machine code
        return False
    return True


def usable(values: Tensor) -> bool:
    """Whether a loop should take `values`."""
    return values.is_cpu and values.dtype == torch.float32 and kernels.wanted() and _can_build()
