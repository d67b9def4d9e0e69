"""Comparing a fast function with its literal twin."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from vncore.neighbors import nearest_neighbors
from vncore.ops.batch_norm import BatchNorm


def cloud(*shape: int, seed: int = 0, dtype: torch.dtype = torch.float64) -> Tensor:
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64).to(dtype)


@torch.no_grad()
def unsettle(module: nn.Module) -> Any:
    """Give the batch norms values that a fresh one would hide, negative gains among them."""
    for seed, norm in enumerate(part for part in module.modules() if isinstance(part, BatchNorm)):
        noise = cloud(4, len(norm.weight), seed=seed).to(norm.weight)
        norm.weight.add_(noise[0])
        norm.bias.add_(noise[1] / 2)
        norm.running_mean.add_(noise[2].abs())
        norm.running_var.add_(noise[3].abs())
    return module


def results(function: Callable[..., Tensor], module: nn.Module, inputs: list[Tensor]) -> dict[str, Tensor]:
    """The output of `function(module, *inputs)`, every gradient, and the buffers afterwards. Works on copies."""
    module, inputs = copy.deepcopy(module), [value.clone().requires_grad_() for value in inputs]
    output = function(module, *inputs)
    (output * cloud(output.numel(), seed=1).to(output).view_as(output)).sum().backward()
    leaves = {**dict(module.named_parameters()), **{f"input {i}": value for i, value in enumerate(inputs)}}
    gradients = {f"gradient of {name}": leaf.grad for name, leaf in leaves.items() if leaf.grad is not None}
    return {"output": output.detach(), **gradients, **dict(module.named_buffers())}


def assert_same(actual: dict[str, Tensor], expected: dict[str, Tensor], tolerance: float = 1e-8) -> None:
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        assert value.isfinite().all(), name
        error = (actual[name].to(value) - value).abs().max()
        assert error <= tolerance * max(value.abs().max(), 1), f"{name} is off by {error:.3g}"


def assert_agree(
    fast: Callable[..., Tensor], literal: Callable[..., Tensor], module: nn.Module, *inputs: Tensor
) -> None:
    assert_same(results(fast, module, list(inputs)), results(literal, module, list(inputs)))


def assert_nearest(queries: Tensor, references: Tensor, k: int, tolerance: float) -> None:
    """By a slow loop. Rows may differ where distances tie, so the distances of the rows are compared."""
    indices, distances = nearest_neighbors(queries, references, k)
    assert indices.shape == (*queries.shape[:2], min(k, references.shape[1]))
    assert (indices.sort().values.diff() > 0).all()
    for points, others, rows, found in zip(queries.double(), references.double(), indices, distances, strict=True):
        exact = torch.stack([(others - point).square().sum(-1) for point in points])
        for actual in exact.gather(1, rows), found.double():
            torch.testing.assert_close(actual, exact.sort().values[:, :k], rtol=tolerance, atol=tolerance)
