"""The one symmetry check that every layer and network passes."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import torch
from torch import Tensor

from vncore.rotations import random_rotations

Kind = Literal["points", "vectors", "invariant"]
"""`points` are rows `(..., 3)`, as are rotation matrices; `vectors` are `(..., 3, C)`; `invariant` does not turn."""

TOLERANCES = {torch.float32: 1e-3, torch.float64: 1e-8}


def turn(value: Any, kind: Kind, rotation: Tensor) -> Any:
    if kind == "invariant":
        return value
    rotation = rotation.to(value)
    return value @ rotation if kind == "points" else rotation.mT @ value


def _each(kinds: Kind | Sequence[Kind], count: int) -> Sequence[Kind]:
    return [kinds] * count if isinstance(kinds, str) else kinds


def _outputs(function: Callable[..., Any], inputs: Sequence[Any]) -> list[Tensor]:
    result = function(*inputs)
    return [result] if isinstance(result, Tensor) else list(result)


@torch.no_grad()
def assert_equivariant(
    function: Callable[..., Any],
    *inputs: Any,
    takes: Kind | Sequence[Kind] = "points",
    gives: Kind | Sequence[Kind] = "points",
    tolerance: float | None = None,
    rotations: int = 3,
    seed: int = 0,
) -> None:
    """Turning the inputs must turn the output, a tensor or a sequence of them, and that must not hold trivially.

    `takes` and `gives` name one kind for all, or one for each. The error is relative to the output's largest entry.
    Integer outputs must be equal. An output fails if it is not finite, or if it ignores the inputs.
    """
    generator = torch.Generator().manual_seed(seed)
    takes = _each(takes, len(inputs))
    outputs = _outputs(function, inputs)
    gives = _each(gives, len(outputs))
    # A random linear map, unlike a rotation, changes a shape.
    warp = torch.randn(3, 3, generator=generator, dtype=torch.float64)
    warped = _outputs(function, [turn(value, kind, warp) for value, kind in zip(inputs, takes, strict=True)])

    def differ(first: Tensor, second: Tensor, limit: float | None) -> bool:
        if not first.is_floating_point():
            return not torch.equal(first, second)
        return not (first - second).abs().max() <= (limit or TOLERANCES[first.dtype]) * second.abs().max()

    for number, (output, other) in enumerate(zip(outputs, warped, strict=True)):
        assert output.isfinite().all(), f"output {number} is not finite"
        assert differ(other, output, 1e-6), f"output {number} is constant"
    for rotation in random_rotations(rotations, generator, torch.float64):
        turned = _outputs(function, [turn(value, kind, rotation) for value, kind in zip(inputs, takes, strict=True)])
        for number, (actual, output, kind) in enumerate(zip(turned, outputs, gives, strict=True)):
            expected = turn(output, kind, rotation)
            assert not differ(actual, expected, tolerance), (
                f"output {number} is not equivariant: off by {(actual - expected).abs().max():.3g}"
                f" of {expected.abs().max():.3g}"
            )
