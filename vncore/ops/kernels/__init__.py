"""Triton kernels. Their modules import Triton, so callers import them only once `usable` has said yes."""

import functools
import os
import shutil

import torch
from torch import Tensor

_OLDEST_CARD = (7, 0)
"""Triton compiles for no lower compute capability."""


@functools.cache
def triton_works() -> bool:
    """Whether Triton is installed, and finds a recent card, its driver, the C compiler and Python's headers."""
    cards = range(torch.cuda.device_count())
    if any(torch.cuda.get_device_capability(card) < _OLDEST_CARD for card in cards):
        return False
    # Triton's cache could hide a missing compiler until a later build.
    if not any(shutil.which(name) for name in (os.environ.get("CC", "gcc"), "clang")):
        return False
    try:
        from triton.runtime import driver

        driver.active.get_current_target()
    except Exception:  # each missing piece raises an error of another kind
        return False
    return True


def wanted() -> bool:
    return os.environ.get("VNCORE_KERNELS") != "0"


def usable(values: Tensor) -> bool:
    """Whether a kernel should take `values`."""
    interprets = os.environ.get("TRITON_INTERPRET") == "1"
    if not (interprets or values.is_cuda) or values.dtype != torch.float32 or not wanted():
        return False
    return interprets or triton_works()
