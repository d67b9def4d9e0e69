"""The optimizer and its schedule."""

import inspect
import math
import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import Any, Literal

import torch
from torch.optim import Optimizer, lr_scheduler
from torch.optim.lr_scheduler import LambdaLR, LinearLR, LRScheduler, ReduceLROnPlateau, SequentialLR

from vncore.errors import InputError, one_line, require_positive
from vncore.training.muon import Muon

Options = dict[str, bool | int | float | list[int | float] | str | None]

_OWN_ALGORITHMS = {"muon": Muon}
_OWN_SCHEDULES = ("constant", "cosine")
_SGD_MOMENTUM = 0.9
_LENGTH_OPTIONS = ("T_max", "total_steps", "total_iters")
"""What torch's schedulers call the length of a run."""


@dataclass
class Optimization:
    """How the weights are updated.

    Args:
        algorithm: `muon`, an optimizer of `torch.optim` such as `adamw`, `sgd` or `RMSprop`, or an imported class.
        learning_rate: The highest rate of the schedule.
        weight_decay: Decoupled for AdamW and Muon, and added to the gradient otherwise.
        schedule: `constant`, a `cosine` that reaches 0 at the run's last step, a scheduler of
            `torch.optim.lr_scheduler` such as `StepLR`, or an imported class. `ReduceLROnPlateau` follows `val/loss`.
        warmup: The share of the run over which the rate rises from 0.
        algorithm_options: More arguments for the optimizer. SGD's momentum is 0.9 unless it is given here.
        schedule_options: Arguments for a scheduler. `T_max`, `total_steps` and `total_iters` default to the run's.
        schedule_interval: Whether a scheduler of torch's counts steps or epochs.
    """

    algorithm: str = "adamw"
    learning_rate: float = 3e-3
    weight_decay: float = 0.0
    schedule: str = "cosine"
    warmup: float = 0.0
    algorithm_options: Options | None = None
    schedule_options: Options | None = None
    schedule_interval: Literal["step", "epoch"] = "step"

    def __post_init__(self) -> None:
        require_positive(learning_rate=self.learning_rate)
        if self.weight_decay < 0 or not 0 <= self.warmup <= 1:
            raise InputError("weight_decay must not be negative, and warmup must lie between 0 and 1")
        if self.has_own_schedule and (self.schedule_options or self.schedule_interval != "step"):
            raise InputError(f"the {self.schedule} schedule takes no schedule_options, and counts steps")

    @property
    def has_own_schedule(self) -> bool:
        return self.schedule in _OWN_SCHEDULES

    def optimizer(self, parameters: Iterable[torch.nn.Parameter], fused: bool = True) -> Optimizer:
        kind = _OWN_ALGORITHMS.get(self.algorithm.lower()) or _find("algorithm", self.algorithm, torch.optim, Optimizer)
        options: dict[str, Any] = {"lr": self.learning_rate}
        if self.weight_decay or "weight_decay" in inspect.signature(kind).parameters:
            options["weight_decay"] = self.weight_decay
        if kind is torch.optim.SGD:
            options["momentum"] = _SGD_MOMENTUM
        if kind in (torch.optim.Adam, torch.optim.AdamW) and fused:
            options["fused"] = True
        optimizer = _built("algorithm", kind, parameters, options | (self.algorithm_options or {}))
        if self.has_own_schedule:
            optimizer.register_load_state_dict_pre_hook(_with_present_settings)
        return optimizer

    def scheduler(self, optimizer: Optimizer, steps: float, epochs: float) -> LRScheduler:
        """For a run of that many steps and epochs, which are infinite where they are not known."""
        if self.has_own_schedule:
            return _OwnSchedule(optimizer, lambda step: self.rate_factor(step, steps))
        kind, length = (
            _find("schedule", self.schedule, lr_scheduler, LRScheduler),
            steps if self.schedule_interval == "step" else epochs,
        )
        if self.warmup and (math.isinf(length) or issubclass(kind, ReduceLROnPlateau)):
            raise InputError(f"{self.schedule} cannot follow a warm-up here: set model.optimization.warmup to 0")
        rising = math.ceil(self.warmup * length) if self.warmup else 0
        known = {"max_lr": self.learning_rate}
        known |= {} if math.isinf(length) else dict.fromkeys(_LENGTH_OPTIONS, max(int(length) - rising, 1))
        options = {name: value for name, value in known.items() if name in inspect.signature(kind).parameters}
        scheduler = _built("schedule", kind, optimizer, options | (self.schedule_options or {}))
        if not rising:
            return scheduler
        return SequentialLR(optimizer, [LinearLR(optimizer, 1 / (rising + 1), total_iters=rising), scheduler], [rising])

    def rate_factor(self, step: int, total_steps: float) -> float:
        if total_steps <= 0 or math.isinf(total_steps):
            return 1.0
        rising = min(1.0, (step + 1) / (self.warmup * total_steps)) if self.warmup else 1.0
        falling = (1 + math.cos(math.pi * min(step / total_steps, 1))) / 2 if self.schedule == "cosine" else 1.0
        return rising * falling

    def require_resumable(self, stored: "Optimization") -> None:
        """Refuse each change that the stored state of the optimizer or the scheduler would override."""
        own = self.has_own_schedule and stored.has_own_schedule
        for name, before in asdict(stored).items():
            now = getattr(self, name)
            same = now.lower() == before.lower() if isinstance(now, str) else now == before
            if not same and not (own and name in ("learning_rate", "weight_decay", "schedule", "warmup")):
                raise InputError(
                    f"model.optimization.{name} cannot change from {before} to {now} in a resumed run: "
                    "start a new one with --init_from"
                )

    def require_same_length(self, fresh: dict[str, Any], stored: dict[str, Any]) -> None:
        """The same for a scheduler that has planned for the run's length, given its state now and as stored."""
        if _planned_lengths(fresh) != _planned_lengths(stored):
            raise InputError(f"{self.schedule} has fixed this run's length: start a new run with --init_from")


class _OwnSchedule(LambdaLR):
    """A function of the step alone, so a resumed run follows its present settings from its first step."""

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.last_epoch = state_dict["last_epoch"]
        for group, rate, factor in zip(self.optimizer.param_groups, self.base_lrs, self.lr_lambdas, strict=True):
            group["lr"] = rate * factor(self.last_epoch)


def _with_present_settings(optimizer: Optimizer, stored: dict[str, Any]) -> dict[str, Any]:
    return stored | {"param_groups": optimizer.state_dict()["param_groups"]}


def _planned_lengths(state: dict[str, Any]) -> list[Any]:
    return [[part.get(name) for name in _LENGTH_OPTIONS] for part in state.get("_schedulers", [state])]


def _find(setting: str, name: str, home: Any, base: type) -> Any:
    """A class of torch's by its name in any letter case, or `module.Class`. Nothing is imported."""
    module, _, wanted = name.rpartition(".")
    for key, found in getattr(sys.modules.get(module) if module else home, "__dict__", {}).items():
        if key.lower() == wanted.lower() and isinstance(found, type) and issubclass(found, base):
            return found
    raise InputError(f"model.optimization.{setting}: {name} is not in {home.__name__}; for your own, pass --import")


def _built(setting: str, kind: Callable[..., Any], first: Any, options: dict[str, Any]) -> Any:
    try:
        return kind(first, **options)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"model.optimization.{setting}_options: {one_line(error)}") from error
