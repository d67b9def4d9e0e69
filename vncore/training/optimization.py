"""The optimizer and its schedule."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import torch

from vncore.errors import InputError, require_positive


@dataclass
class Optimization:
    """How the weights are updated.

    Args:
        algorithm: SGD uses a momentum of 0.9.
        learning_rate: The highest rate of the schedule.
        weight_decay: Decoupled for AdamW, and added to the gradient otherwise.
        schedule: The cosine reaches 0 at the run's last step.
        warmup: The share of the steps over which the rate rises from 0.
    """

    algorithm: Literal["adam", "adamw", "sgd"] = "adamw"
    learning_rate: float = 3e-3
    weight_decay: float = 0.0
    schedule: Literal["constant", "cosine"] = "cosine"
    warmup: float = 0.0

    def __post_init__(self) -> None:
        require_positive(learning_rate=self.learning_rate)
        if self.weight_decay < 0 or not 0 <= self.warmup <= 1:
            raise InputError("weight_decay must not be negative, and warmup must lie between 0 and 1")

    def optimizer(self, parameters: Iterable[torch.nn.Parameter]) -> torch.optim.Optimizer:
        if self.algorithm == "sgd":
            return torch.optim.SGD(parameters, self.learning_rate, momentum=0.9, weight_decay=self.weight_decay)
        kind = torch.optim.AdamW if self.algorithm == "adamw" else torch.optim.Adam
        return kind(parameters, self.learning_rate, weight_decay=self.weight_decay, fused=True)

    def rate_factor(self, step: int, total_steps: float) -> float:
        if total_steps <= 0 or math.isinf(total_steps):
            return 1.0
        rising = min(1.0, (step + 1) / (self.warmup * total_steps)) if self.warmup else 1.0
        falling = (1 + math.cos(math.pi * min(step / total_steps, 1))) / 2 if self.schedule == "cosine" else 1.0
        return rising * falling
