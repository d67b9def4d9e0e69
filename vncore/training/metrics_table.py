"""`metrics.csv`."""

import csv
from pathlib import Path
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities import rank_zero_only

from vncore.io.atomic import writing_atomically


class MetricsTable(Logger):
    """Keeps the rows of a resumed run's first `steps_done` steps. Lightning's CSV logger would delete them."""

    def __init__(self, folder: Path, steps_done: int = 0) -> None:
        super().__init__()
        self.folder, self.path = folder, folder / "metrics.csv"
        self.rows: list[dict[str, Any]] = []
        if steps_done and self.path.is_file():
            with self.path.open(newline="", encoding="utf-8") as file:
                self.rows = [row for row in csv.DictReader(file) if int(row["step"]) < steps_done]
        self.rows_written = len(self.rows)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def version(self) -> str:
        return ""

    @property
    def log_dir(self) -> str:
        return str(self.folder)

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """They are in `config.yaml`."""

    @rank_zero_only
    def log_metrics(self, metrics: dict[str, float], step: int | None = None) -> None:
        self.rows.append({"step": step or 0, **metrics})

    @rank_zero_only
    def flush(self) -> None:
        if len(self.rows) == self.rows_written:
            return
        with writing_atomically(self.path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(key for row in self.rows for key in row)))
            writer.writeheader()
            writer.writerows(self.rows)
        self.rows_written = len(self.rows)

    def finalize(self, status: str) -> None:
        self.flush()


class LogEveryEpoch(Callback):
    """Shortens the logging interval to an epoch, so that a short run logs its loss too."""

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        batches, limit = len(trainer.datamodule.train_dataloader()), trainer.limit_train_batches  # type: ignore[attr-defined]
        batches = min(batches, limit) if isinstance(limit, int) else int(batches * limit)
        trainer.log_every_n_steps = min(trainer.log_every_n_steps, max(batches, 1))  # type: ignore[attr-defined]
