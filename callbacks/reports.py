"""What a run says of its scores: the printed table and `results.json`."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from rich.console import Console
from rich.markup import escape
from rich.table import Table

from vncore.registry import Recorded, as_plain_data
from vncore.store.results import RESULTS, write_results
from vncore.training.checkpointing import BestCheckpoint
from vncore.training.run_folder import run_folder_of
from vncore.training.scoring import logged_scores, measure_of, scorers_of, shape_data

from .destinations import run_folder, wandb_run

_NAME_WIDTH, _SCORE_WIDTH = 40, 12


def results_table(metrics: dict[str, float], split: str) -> tuple[list[str], list[list[Any]]]:
    """The header and rows: a row a metric, a column a category."""
    cells: dict[str, dict[str, float]] = {}
    for key, value in metrics.items():
        metric, _, category = key.removeprefix(f"{split}/").partition("/")
        cells.setdefault(metric, {})[category] = value
    categories = list(dict.fromkeys(category for row in cells.values() for category in row if category))
    columns = ["", *categories] if len(categories) > 1 else [""]
    header = [split, *(categories if len(categories) == 1 else [column or "overall" for column in columns])]
    return header, [[metric, *(row.get(column) for column in columns)] for metric, row in cells.items()]


def format_score(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.0f}" if value.is_integer() else f"{value:.2f}" if abs(value) >= 0.1 else f"{value:.5f}"


def _package_version() -> str | None:
    try:
        return version("rist-choir")
    except PackageNotFoundError:  # a checkout that is only on the path
        return None


class ResultsReport(Callback):
    """Prints the results at the end of a run. After `validate` and `test` it also writes `results.json`."""

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self.latest: dict[str, float] = {}
        self.seen_rows: list[int] = []
        self.seen_count = 0

    def count(self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, *_: Any, **__: Any) -> None:
        if trainer.state.fn != "fit":
            self.seen_count += len(batch["points"])
            self.seen_rows += batch["index"].tolist() if "index" in batch else []

    on_validation_batch_end = on_test_batch_end = count  # type: ignore[assignment]

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.latest = logged_scores(trainer, "val")
        if trainer.state.fn == "validate" and trainer.is_global_zero:
            self._write(trainer, pl_module, "val")

    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_global_zero:
            self._write(trainer, pl_module, "test")

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        best = next((each.best for each in trainer.checkpoint_callbacks if isinstance(each, BestCheckpoint)), None)
        if not trainer.is_global_zero:
            return
        if best is not None and best.scores is not None:
            labels = ", which uses labels" if best.uses_labels else ""
            print(f"best.ckpt is step {best.step} of {trainer.global_step}, with {best}{labels}:")
            self._show(trainer, best.scores, "val")
        elif self.latest:
            self._show(trainer, self.latest, "val")

    def _write(self, trainer: Trainer, module: Any, split: str) -> None:
        data, origin, metrics = shape_data(trainer), dict(module.origin or {}), logged_scores(trainer, split)
        checkpoint = origin.pop("path", None)
        shapes = data.describe(split, self.seen_rows) if data else {"split": split, "shapes": {"": self.seen_count}}
        results = {
            "version": _package_version(),
            "checkpoint": checkpoint,
            "weights": origin or None,
            "network": module.network.spec(),
            "data": shapes,
            "scorers": {
                type(scorer).__name__: as_plain_data(scorer.init_args)
                for scorer in scorers_of(trainer)
                if isinstance(scorer, Recorded)
            },
            "metrics": metrics,
        }
        path = write_results(results, run_folder(trainer))
        trained = run_folder_of(Path(checkpoint)) if split == "test" and checkpoint else None
        if trained and not (trained / RESULTS).exists():
            with suppress(OSError):  # the training run keeps its first test, if its folder can be written
                write_results(results, trained)
        self._show(trainer, metrics, split)
        print(
            f"Scored {self.seen_count}" + (f" of the split's {len(data.splits[split].ids)}" if data else "") + " shapes"
        )
        print(f"Results: {path}")

    def _show(self, trainer: Trainer, metrics: dict[str, float], split: str) -> None:
        scorers = scorers_of(trainer)
        tabled = {key: value for key, value in metrics.items() if not (own := measure_of(key, scorers)) or own.tabled}
        header, rows = results_table(tabled, split)
        if not rows:
            print(
                "No scores: " + ("they need two labelled shapes of one category." if scorers else "there is no scorer.")
            )
            return
        table = Table(*map(escape, header))
        for metric, *values in rows:
            table.add_row(escape(metric), *map(format_score, values))
        Console(width=max(Console().width, _NAME_WIDTH + _SCORE_WIDTH * len(header))).print(table)
        if run := wandb_run(trainer):
            import wandb

            run.log({f"{split}_results": wandb.Table([*header], rows)})
