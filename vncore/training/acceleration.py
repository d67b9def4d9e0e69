"""Settings that make a training process fast."""

import ctypes
import platform
from typing import Any

import torch

from vncore.ops import kernels


def fused(function: Any, device: torch.device, wanted: bool | None = None) -> Any:
    """`function` under `torch.compile`, if `wanted`; by default on a GPU with Triton and the C compiler it needs."""
    if wanted is None:
        wanted = device.type == "cuda" and kernels.triton_works()
    return torch.compile(function, dynamic=False) if wanted else function


def keep_freed_memory() -> None:
    """Make glibc reuse large blocks. By default it returns them, and each step's temporaries fault in page by page."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        mallopt = ctypes.CDLL("libc.so.6").mallopt
        mallopt(mmap_threshold, 1 << 30)
        mallopt(trim_threshold, (1 << 31) - 1)
