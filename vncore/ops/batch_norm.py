"""Batch normalisation whose statistics span all training processes, on the CPU as on GPUs."""

from typing import Any

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import Tensor, nn


def is_distributed() -> bool:
    return dist.is_available() and dist.is_initialized() and dist.get_world_size() > 1


class _ProcessMean(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total)
        return total / dist.get_world_size()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return _ProcessMean.apply(gradients[0])


def mean_over_processes(values: Tensor) -> Tensor:
    """The mean of `values` over all processes, with gradients."""
    return _ProcessMean.apply(values) if is_distributed() else values


class BatchNorm(nn.Module):
    """Normalises each channel of `(..., C)`. All processes must hold batches of one size."""

    MOMENTUM = 0.1
    EPSILON = 1e-5
    running_mean: Tensor
    running_var: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))
        self.register_buffer("running_mean", torch.zeros(channels))
        self.register_buffer("running_var", torch.ones(channels))

    def forward(self, values: Tensor) -> Tensor:
        rows = values.reshape(-1, values.shape[-1])
        if self.training and (len(rows) == 1 or is_distributed()):
            return self.channels_first(rows.T).T.reshape(values.shape)
        statistics = self.running_mean, self.running_var
        rows = F.batch_norm(rows, *statistics, self.weight, self.bias, self.training, self.MOMENTUM, self.EPSILON)
        return rows.view_as(values)

    def channels_first(self, values: Tensor, weights: Tensor | None = None) -> Tensor:
        """The same for `(C, n)`. `weights` `(n,)`, with mean 1, say how much each column counts in the statistics."""
        values, statistics = values.to(self.weight.dtype), (self.running_mean, self.running_var)
        if self.training:
            counted = values if weights is None else values * weights
            # Unlike a mean's, a sum's gradient is not written out for each value.
            sums, count = torch.stack([counted.sum(1), (counted * values).sum(1)]), values.shape[1]
            statistics = self.statistics(sums / count, count)
        scale, shift = self.affine(*statistics)
        return (values * scale[:, None]).add_(shift[:, None])

    def statistics(self, moments: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """The batch's mean and variance, from this process's mean and mean square `(2, C)` of `count` rows."""
        mean, mean_square = mean_over_processes(moments)
        mean, variance = mean.to(self.weight.dtype), (mean_square - mean.square()).clamp_min(0).to(self.weight.dtype)
        with torch.no_grad():
            self.running_mean.lerp_(mean, self.MOMENTUM)
            self.running_var.lerp_(variance * (count / max(count - 1, 1)), self.MOMENTUM)
        return mean, variance

    def running_affine(self) -> Tensor:
        """The scale and shift `(2, C)` outside training."""
        return torch.stack(self.affine(self.running_mean, self.running_var))

    def affine(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        """The scale and shift that normalise values with these statistics."""
        scale = self.weight * (variance + self.EPSILON).rsqrt()
        return scale, self.bias - mean * scale
