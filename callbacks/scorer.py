"""The base of the callbacks that score a network on validation and test shapes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from torch import Tensor

from vncore.batches import Batch

Scores = dict[str, Tensor]
_COUNTS = ("pairs", "keypoints", "shapes", "flips")


@dataclass
class Category:
    """One category's evaluation shapes, and this process's place among those that score them."""

    name: str
    shapes: dict[str, Tensor]
    """The batches' tensors, joined."""
    part_count: int
    split: str
    trainer: Trainer

    def __len__(self) -> int:
        return len(self.shapes["points"])

    def share(self, items: Tensor, chunk: int, description: str) -> Iterator[Tensor]:
        """This process's chunks of `items`. Chunks are cut first, so that no score depends on the process count."""
        chunks = items.split(chunk)[self.trainer.global_rank :: self.trainer.world_size] if len(items) else ()
        progress = getattr(self.trainer.progress_bar_callback, "progress", None)
        task = progress.add_task(f"{description} ({self.name})", total=len(chunks)) if progress else None
        for part in chunks:
            yield part
            if progress:
                progress.advance(task)
        if progress:
            progress.remove_task(task)

    def stored_points(self, rows: Tensor | slice) -> Tensor:
        return self.shapes["points"][rows] @ self.shapes["rotation"][rows].mT


class Scorer(Callback):
    """Gathers the evaluation batches, then logs `SPLIT/METRIC/CATEGORY` and `SPLIT/METRIC`, the mean over categories.

    Every process gathers every batch, and the work of scoring is shared out. Nothing is padded.
    """

    protocol: ClassVar[type]

    def __init__(self) -> None:
        self.batches: list[Batch] = []

    def headline(self, trainer: Trainer, module: LightningModule) -> str | None:
        """The validation metric that should pick the best checkpoint, if this scorer has one for the data."""
        raise NotImplementedError

    def score(self, network: Any, category: Category) -> Scores:
        raise NotImplementedError

    def summarize(self, scores: dict[str, Scores]) -> dict[str, float]:
        """Figures over all categories that are not plain means."""
        return {}

    def draw(self, network: Any, categories: list[Category], metrics: dict[str, float]) -> None:
        """Write pictures to the run's folder and to W&B. Only the first process is asked to."""

    def gather(self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Batch, *_: Any, **__: Any) -> None:
        if isinstance(module.network, self.protocol) and not trainer.sanity_checking:
            self.batches.append(batch)

    on_validation_batch_end = on_test_batch_end = gather  # type: ignore[assignment]

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._finish(trainer, pl_module, "val")

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._finish(trainer, pl_module, "test")

    def _finish(self, trainer: Trainer, module: LightningModule, split: str) -> None:
        batches, self.batches = self.batches, []
        categories = _categories(batches, trainer, split)
        scores = {category.name: self.score(module.network, category) for category in categories}
        if not scores:
            return
        metrics = {f"{split}/{name}": value for name, value in self.summarize(scores).items()}
        for metric in dict.fromkeys(metric for values in scores.values() for metric in values):
            values = {name: float(values[metric]) for name, values in scores.items() if metric in values}
            metrics[f"{split}/{metric}"] = sum(values.values()) / (1 if metric in _COUNTS else len(values))
            metrics |= {f"{split}/{metric}/{name}": value for name, value in values.items()}
        # The values are the same on all ranks; the maximum keeps them so, without Lightning's warning.
        module.log_dict(metrics, sync_dist=True, reduce_fx="max")
        if trainer.is_global_zero:
            self.draw(module.network, categories, metrics)


def _categories(batches: list[Any], trainer: Trainer, split: str) -> list[Category]:
    data = trainer.datamodule.splits[split]  # type: ignore[attr-defined]
    categories = []
    for index, name in enumerate(data.category_names):
        if own := [batch for batch in batches if batch["category"][0] == index]:
            shapes = {key: torch.cat([batch[key] for batch in own]) for key in own[0] if key != "seed"}
            categories.append(
                Category(name, shapes, data.part_counts[index] if data.part_counts else 0, split, trainer)
            )
    return categories
