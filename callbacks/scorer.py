"""The base of the callbacks that score a network on validation and test shapes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from torch import Tensor
from torch.utils.data import DistributedSampler

from vncore.batches import Batch
from vncore.errors import InputError
from vncore.registry import Recorded
from vncore.training.scoring import Measure, ShapeData, shape_data

from .score_tables import ScoreRows, write_score_tables

Scores = dict[str, Tensor]
_NO_FLOAT64 = ("mps",)


@dataclass
class Category:
    """One category's evaluation shapes, and this process's place among those that score them."""

    name: str
    shapes: dict[str, Tensor]
    """The batches' tensors, joined."""
    part_count: int
    split: str
    trainer: Trainer
    records: list[ScoreRows] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.shapes["points"])

    def share(self, items: Tensor, chunk: int, description: str) -> Iterator[Tensor]:
        """This process's chunks of `items`. Chunks are cut first, so that no score depends on the process count."""
        return self.share_chunks(items.split(chunk) if len(items) else (), description)

    def share_chunks(self, chunks: Sequence[Tensor], description: str) -> Iterator[Tensor]:
        chunks = chunks[self.trainer.global_rank :: self.trainer.world_size]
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

    def record_shapes(self, rows: Tensor, **scores: Tensor) -> None:
        """Keep the `(n,)` scores of this process's shapes for `SPLIT_shapes.csv`. Later calls may add columns."""
        self._record("shapes", {"shape": rows}, scores)

    def record_pairs(self, sources: Tensor, targets: Tensor, **scores: Tensor) -> None:
        """The same for pairs, and `SPLIT_pairs.csv`."""
        self._record("pairs", {"source": sources, "target": targets}, scores)

    def _record(self, table: str, rows: dict[str, Tensor], scores: Scores) -> None:
        if self.trainer.state.fn != "fit":
            index = self.shapes["index"]
            keys = {name: index[values.to(index.device)] for name, values in rows.items()}
            self.records.append(ScoreRows(table, self.name, keys, scores))


class Scorer(Recorded, Callback):
    """Gathers the evaluation batches, then logs `SPLIT/METRIC/CATEGORY` and `SPLIT/METRIC`, the mean over categories.

    Every process gathers every batch, and the work of scoring is shared out. Nothing is padded.
    The constructor's arguments are written to `results.json`.
    """

    protocol: ClassVar[type]
    measures: ClassVar[Mapping[str, Measure]]
    """Each metric that `score` and `summarize` may return."""

    def __init__(self) -> None:
        self.batches: list[Batch] = []

    def selecting_metric(self, network: Any, data: ShapeData) -> str | None:
        """The metric that suits best to pick a checkpoint, if this network and this data allow one."""
        return None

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
        self._finish(trainer, pl_module, "val", trainer.val_dataloaders)

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._finish(trainer, pl_module, "test", trainer.test_dataloaders)

    def _finish(self, trainer: Trainer, module: LightningModule, split: str, loader: Any) -> None:
        batches, self.batches = self.batches, []
        if not batches:
            return
        if trainer.world_size > 1 and isinstance(getattr(loader, "sampler", None), DistributedSampler):
            raise InputError(
                "a scorer needs every evaluation shape in every process: set use_distributed_sampler=False"
            )
        with _where_float64_works(module) as device:
            categories = _categories(batches, trainer, split, device)
            metrics = self._metrics({each.name: self.score(module.network, each) for each in categories}, split)
            if trainer.is_global_zero:
                self.draw(module.network, categories, metrics)
        # The values are the same on all ranks; the maximum keeps them so, without Lightning's warning.
        module.log_dict(metrics, sync_dist=True, reduce_fx="max")
        if trainer.state.fn != "fit":
            write_score_tables(trainer, split, [rows for category in categories for rows in category.records])

    def _metrics(self, scores: dict[str, Scores], split: str) -> dict[str, float]:
        metrics = {f"{split}/{name}": value for name, value in self.summarize(scores).items()}
        for metric in dict.fromkeys(metric for values in scores.values() for metric in values):
            values = {name: float(values[metric]) for name, values in scores.items() if metric in values}
            metrics[f"{split}/{metric}"] = sum(values.values()) / (1 if self.measures[metric].summed else len(values))
            metrics |= {f"{split}/{metric}/{name}": value for name, value in values.items()}
        return metrics


@contextmanager
def _where_float64_works(module: LightningModule) -> Iterator[torch.device]:
    """Metrics add up in float64, so on a device without it the network visits the CPU to be scored."""
    home = module.device
    if home.type not in _NO_FLOAT64:
        yield home
        return
    with torch.inference_mode(False):
        module.network.cpu()
    try:
        yield torch.device("cpu")
    finally:
        with torch.inference_mode(False):
            module.network.to(home)


def _categories(batches: list[Any], trainer: Trainer, split: str, device: torch.device) -> list[Category]:
    tensors = [key for key, values in batches[0].items() if isinstance(values, Tensor)]
    shapes = {key: torch.cat([batch[key] for batch in batches]).to(device) for key in tensors}
    # A user's own loader need not number or seed its shapes, and names no categories.
    places = torch.arange(len(shapes["points"]), device=device)
    shapes = {"index": places, "shape_seed": places} | shapes
    data, categories = shape_data(trainer), []
    for number in shapes["category"].unique().tolist():
        own = {key: values[shapes["category"] == number] for key, values in shapes.items()}
        if data is None:
            name, part_count = str(number), int(own["parts"].max()) + 1 if "parts" in own else 0
        else:
            name, counts = data.category_names[number], data.splits[split].part_counts
            part_count = counts[number] if counts else 0
        categories.append(Category(name, own, part_count, split, trainer))
    return categories
