"""Keeping geometry out of autocast."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import torch

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def _promoted(value: Any) -> Any:
    is_half = isinstance(value, torch.Tensor) and value.dtype in (torch.bfloat16, torch.float16)
    return value.float() if is_half else value


def full_precision(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Run `function` outside autocast, with its half-precision positional tensors promoted to float32."""

    @functools.wraps(function)
    def wrapper(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        device = next(value.device for value in args if isinstance(value, torch.Tensor))
        with torch.autocast(device.type, enabled=False):
            return function(*[_promoted(value) for value in args], **kwargs)  # type: ignore[arg-type]

    return wrapper
