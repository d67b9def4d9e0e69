"""Operators that `torch.compile` calls as they are, without breaking its graph."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from vncore.precision import without_autocast


def opaque[**Parameters, Result](
    outputs: Callable[..., Any],
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """For a function without gradients, whose first argument is a tensor or a list of them.

    From the same arguments, `outputs` makes empty tensors like its results.
    """

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        @functools.wraps(function)
        def plain(*args: Any) -> Result:
            first = args[0][0] if isinstance(args[0], list) else args[0]
            with without_autocast(first.device):
                return function(*args)  # type: ignore[call-arg]

        operator = torch.library.custom_op(f"vncore::{function.__name__.strip('_')}", plain, mutates_args=())
        operator.register_fake(outputs)

        def call(*args: Any) -> Result:
            # Outside the compiler the operator would only add overhead, and the second it takes to import Dynamo.
            with torch.set_grad_enabled(False):
                return operator(*args) if torch.compiler.is_compiling() else plain(*args)

        return call  # type: ignore[return-value]

    return decorate
