"""Muon (Jordan et al. 2024) for a whole network. torch's own takes matrices only, and needs a second optimiser."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _SECOND_MOMENT, _EPSILON = 0.9, 0.99, 1e-8
_NEWTON_SCHULZ, _ROUNDS = (3.4445, -4.7750, 2.0315), 5
"""A polynomial whose repeats take every singular value to about 1."""
_UPDATE_RMS = 0.2
"""About that of Adam's updates, so that one learning rate suits matrices and vectors (Liu et al. 2025)."""


def orthogonalized(matrix: Tensor) -> Tensor:
    """About `U V^T`, for the matrix `U S V^T`."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + _EPSILON)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class Muon(torch.optim.Optimizer):
    """Matrices and filters follow their orthogonalised momentum, with decoupled weight decay. Vectors follow Adam."""

    def __init__(self, params: Iterable[Any], lr: float = 1e-2, weight_decay: float = 0.0) -> None:
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:  # type: ignore[override]
        loss = closure() if closure else None
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    self._update(parameter, parameter.grad, group["lr"], group["weight_decay"])
        return loss

    @torch.no_grad()
    def _update(self, parameter: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        state = self.state[parameter]
        momentum = state.setdefault("momentum", torch.zeros_like(parameter)).lerp_(gradient, 1 - _MOMENTUM)
        if parameter.ndim > 1:
            direction = orthogonalized(gradient.lerp(momentum, _MOMENTUM).flatten(1))
            size = _UPDATE_RMS * max(direction.shape) ** 0.5
            parameter.mul_(1 - rate * decay).sub_(direction.view(parameter.shape), alpha=rate * size)
            return
        state["step"] = step = state.get("step", 0) + 1
        squares = state.setdefault("squares", torch.zeros_like(parameter)).lerp_(gradient.square(), 1 - _SECOND_MOMENT)
        spread = (squares / (1 - _SECOND_MOMENT**step)).sqrt_().add_(_EPSILON)
        parameter.addcdiv_(momentum, spread, value=-rate / (1 - _MOMENTUM**step))
