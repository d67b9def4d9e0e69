"""Keeping geometry out of autocast, and out of the compiler."""

import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch


def _promoted(value: Any) -> Any:
    is_half = isinstance(value, torch.Tensor) and value.dtype in (torch.bfloat16, torch.float16)
    return value.float() if is_half else value


def without_autocast(device: torch.device) -> AbstractContextManager:
    """Entering autocast costs as much as a few small operations, so it is left alone where it is off."""
    kind = device.type
    return torch.autocast(kind, enabled=False) if torch.is_autocast_enabled(kind) else nullcontext()


def exact_dtype(values: torch.Tensor) -> torch.dtype:
    """A type in which matrix products keep the digits of `values`. On CUDA, TF32 may round float32 ones to three."""
    return torch.float64 if values.is_cuda else values.dtype


def widest_dtype(values: torch.Tensor) -> torch.dtype:
    """float64, except on Apple's GPUs, which have none."""
    return torch.float32 if values.is_mps else torch.float64


@contextmanager
def without_tf32() -> Iterator[None]:
    """Float32 products and convolutions keep all their digits. By default cuDNN rounds them to three."""
    settings = torch.backends.cuda.matmul, torch.backends.cudnn.conv  # type: ignore[attr-defined]
    before = [setting.fp32_precision for setting in settings]
    for setting in settings:
        setting.fp32_precision = "ieee"
    try:
        yield
    finally:
        for setting, precision in zip(settings, before, strict=True):
            setting.fp32_precision = precision


def full_precision[**Parameters, Result](function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Run `function` outside autocast, with its half-precision positional tensors promoted to float32."""

    @functools.wraps(function)
    def wrapper(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        device = next(value.device for value in args if isinstance(value, torch.Tensor))
        with without_autocast(device):
            return function(*[_promoted(value) for value in args], **kwargs)  # type: ignore[arg-type]

    return _with_own_code(wrapper)


def uncompiled[**Parameters, Result](function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """`torch.compiler.disable`, which takes a second to import the compiler, put off until something is compiled."""

    @functools.wraps(function)
    def wrapper(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        if torch.compiler.is_compiling():
            return torch.compiler.disable(function)(*args, **kwargs)
        return function(*args, **kwargs)

    return _with_own_code(wrapper)


def _with_own_code[**Parameters, Result](wrapper: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """The compiler gives up on a code object after 8 versions, so wrappers of different functions do not share one."""
    wrapper.__code__ = wrapper.__code__.replace(co_name=wrapper.__name__)
    return wrapper
