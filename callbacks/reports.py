"""What a run leaves for its user: the table of results, `results.json` and `predictions.npz`."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from rich.console import Console
from rich.markup import escape
from rich.table import Table

from vncore.training.run_folder import run_folder_of

from .destinations import run_folder, wandb_run

_OFF_THE_TABLE = re.compile(r"pck@(?!0\.05|0\.10)|stability_plus")


def results_table(metrics: dict[str, float], split: str) -> tuple[list[str], list[list[Any]]]:
    """The header and rows: a row a metric, a column a category."""
    cells: dict[str, dict[str, float]] = {}
    for key, value in metrics.items():
        prefix, _, name = key.partition("/")
        if prefix == split and not _OFF_THE_TABLE.match(name):
            metric, _, category = name.partition("/")
            cells.setdefault(metric, {})[category] = value
    categories = list(dict.fromkeys(category for row in cells.values() for category in row if category))
    columns = ["", *categories] if len(categories) > 1 else [""]
    header = [split, *(categories if len(categories) == 1 else [column or "overall" for column in columns])]
    return header, [[metric, *(row.get(column) for column in columns)] for metric, row in cells.items()]


def format_score(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.0f}" if value == round(value) else f"{value:.2f}" if abs(value) >= 0.1 else f"{value:.5f}"


class ResultsReport(Callback):
    """Prints the results at the end of a run. After `validate` and `test` it also writes `results.json`."""

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_global_zero and self.latest:
            self._show(trainer, self.latest, "val")

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self.latest: dict[str, float] = {}

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.latest = _logged(trainer, "val")
        if trainer.state.fn == "validate":
            self._write(trainer, self.latest, "val")

    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._write(trainer, _logged(trainer, "test"), "test")

    def _write(self, trainer: Trainer, metrics: dict[str, float], split: str) -> None:
        if not trainer.is_global_zero:
            return
        data = trainer.datamodule.describe(split)  # type: ignore[attr-defined]
        results = {
            "format": 1,
            "checkpoint": trainer.ckpt_path and str(trainer.ckpt_path),
            "data": data,
            "metrics": metrics,
        }
        text, path = json.dumps(results, indent=2) + "\n", run_folder(trainer) / "results.json"
        path.write_text(text)
        if split == "test" and trainer.ckpt_path and (trained := run_folder_of(Path(trainer.ckpt_path))):
            # The training run keeps its first test, if its folder can be written.
            with suppress(OSError), (trained / "results.json").open("x") as file:
                file.write(text)
        self._show(trainer, metrics, split)
        print(f"Results: {path}")

    def _show(self, trainer: Trainer, metrics: dict[str, float], split: str) -> None:
        header, rows = results_table(metrics, split)
        if not rows:
            print("No scores: they need two labelled shapes of one category.")
            return
        table = Table(*map(escape, header))
        for metric, *values in rows:
            table.add_row(metric, *map(format_score, values))
        console = Console()
        Console(width=max(console.width, 40 + 12 * len(header))).print(table)
        if run := wandb_run(trainer):
            import wandb

            run.log({f"{split}_results": wandb.Table([*header], rows)})


def _logged(trainer: Trainer, split: str) -> dict[str, float]:
    return {key: float(value) for key, value in trainer.callback_metrics.items() if key.startswith(f"{split}/")}


class PredictionWriter(Callback):
    """Writes `predictions.npz`: each test shape's id and given rotation, and the module's predictions."""

    def on_predict_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.outputs: list[dict[str, torch.Tensor]] = []

    def on_predict_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, *_: Any
    ) -> None:  # type: ignore[override]
        given = {"index": batch["index"], "given_rotation": batch["rotation"]}
        self.outputs.append({name: values.cpu() for name, values in (given | outputs).items()})

    def on_predict_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_global_zero:
            ids = np.array(trainer.datamodule.splits["test"].ids)  # type: ignore[attr-defined]
            arrays: dict[str, Any] = {
                name: torch.cat([out[name] for out in self.outputs]).numpy() for name in self.outputs[0]
            }
            arrays["id"] = ids[arrays.pop("index")]
            if "source" in arrays:
                arrays["source"] = ids[arrays["source"]]
            np.savez_compressed(path := run_folder(trainer) / "predictions.npz", **arrays)
            print(f"Predictions: {path}")
