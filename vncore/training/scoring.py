"""What the module, the checkpoints and the scoring callbacks know of each other and of the data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from lightning.pytorch import Callback, Trainer

from vncore.batches import Batch


@dataclass(frozen=True)
class Measure:
    """What a scorer states about one of its metrics."""

    higher_is_better: bool | None
    """None for a count, which cannot pick a checkpoint."""
    uses_labels: bool = False
    """Whether it reads part labels or keypoints."""
    summed: bool = False
    """Whether its figure over all categories is their sum, and not their mean."""
    tabled: bool = True
    """Whether the printed table shows it. `results.json` holds every metric."""


COUNT = Measure(higher_is_better=None, summed=True)
LOSS = "loss"
"""The metric that the module logs itself."""


class ShapeSplit(Protocol):
    """The shapes of one split, by row."""

    @property
    def ids(self) -> list[str]: ...
    @property
    def category(self) -> np.ndarray: ...
    @property
    def parts(self) -> np.ndarray | None: ...
    @property
    def part_counts(self) -> list[int] | None: ...
    @property
    def keypoints(self) -> np.ndarray | None: ...
    @property
    def headless(self) -> frozenset[str]:
        """The categories whose stored shapes stand upright, but face anywhere."""


@runtime_checkable
class ShapeData(Protocol):
    """A data module that knows its shapes by name, and gives every process every evaluation batch."""

    rotate_train: bool
    train_labels: bool
    same_instance: float
    scramble: bool

    @property
    def splits(self) -> Mapping[str, ShapeSplit]: ...
    @property
    def category_names(self) -> Sequence[str]: ...

    def describe(self, split: Any, rows: Sequence[int] | None = None) -> dict[str, Any]:
        """What a score was measured on: those rows of the split, or all that its loader serves."""

    def at_training_size(self, batch: Batch) -> Batch:
        """An evaluation batch as the loss expects it."""


@runtime_checkable
class Scoring(Protocol):
    """A callback that logs `SPLIT/METRIC`, and perhaps `SPLIT/METRIC/CATEGORY`."""

    @property
    def measures(self) -> Mapping[str, Measure]:
        """By METRIC."""

    def selecting_metric(self, network: Any, data: ShapeData) -> str | None:
        """The METRIC that suits best to pick a checkpoint, if this network and this data allow one."""


def shape_data(trainer: Trainer) -> ShapeData | None:
    """None under a user's own data module or loaders."""
    data = trainer.datamodule  # type: ignore[attr-defined]
    return data if isinstance(data, ShapeData) else None


def scorers_among(callbacks: Iterable[Callback]) -> list[Scoring]:
    return [callback for callback in callbacks if isinstance(callback, Scoring)]


def scorers_of(trainer: Trainer) -> list[Scoring]:
    return scorers_among(trainer.callbacks)  # type: ignore[attr-defined]


def logged_scores(trainer: Trainer, split: str) -> dict[str, float]:
    return {key: float(value) for key, value in trainer.callback_metrics.items() if key.startswith(f"{split}/")}


def measure_of(key: str, scorers: list[Scoring]) -> Measure | None:
    """What is stated about a logged key such as `val/iou/chair`."""
    metric = key.partition("/")[2].partition("/")[0]
    stated = {name: measure for scorer in scorers for name, measure in scorer.measures.items()}
    return ({LOSS: Measure(higher_is_better=False)} | stated).get(metric)
