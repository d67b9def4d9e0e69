"""A run's folder: its checkpoints and its logs."""

import csv
from pathlib import Path
from typing import Any

from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import Logger, WandbLogger
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning.pytorch.utilities import rank_zero_only

from vncore.errors import InputError
from vncore.store.checkpoints import read_checkpoint, write_checkpoint


def run_folder_of(checkpoint: Path) -> Path | None:
    """The run that a checkpoint still lies in."""
    folder = checkpoint.resolve().parent
    return folder.parent if folder.name == "checkpoints" and (folder.parent / "config.yaml").is_file() else None


class SafeCheckpointIO(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        write_checkpoint(checkpoint, Path(path))

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        return read_checkpoint(Path(path))


class BestCheckpoint(ModelCheckpoint):
    """Keeps `best.ckpt`, by `monitor`, or else by the first score that the data's labels allow, or by `val/loss`."""

    def __init__(self, folder: Path, monitor: str | None) -> None:
        super().__init__(
            folder, "best", monitor or "val/loss", enable_version_counter=False, save_on_train_epoch_end=False
        )
        self.chosen = monitor

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        scorers = [callback for callback in trainer.callbacks if hasattr(callback, "headline")]  # type: ignore[attr-defined]
        headlines = filter(None, (scorer.headline(trainer, pl_module) for scorer in scorers))
        self.monitor = self.chosen or next(headlines, "val/loss")
        self.mode = "max" if any(word in self.monitor for word in ("iou", "pck", "within")) else "min"
        super().setup(trainer, pl_module, stage)

    def on_train_batch_end(self, trainer: Trainer, *args: Any, **kwargs: Any) -> None:
        """However a run ends, its last weights are validated, so `best.ckpt` never misses the end of training."""
        if trainer.global_step == trainer.max_steps:
            trainer.should_stop = True
        if trainer.should_stop or trainer.current_epoch + 1 == trainer.max_epochs:
            trainer.check_val_every_n_epoch = 1
        super().on_train_batch_end(trainer, *args, **kwargs)


class LastCheckpoint(ModelCheckpoint):
    """Writes `last.ckpt` after every epoch, validated or not."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "last", enable_version_counter=False, save_on_train_epoch_end=True)


class MetricsTable(Logger):
    """Writes `metrics.csv`. Lightning's CSV logger would delete the rows of a run that is resumed."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.path = folder, folder / "metrics.csv"
        self.rows: list[dict[str, Any]] = []
        if self.path.is_file():
            with self.path.open(newline="", encoding="utf-8") as file:
                self.rows = list(csv.DictReader(file))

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
        self.rows.append({"step": step, **metrics})

    @rank_zero_only
    def flush(self) -> None:
        partial = self.path.with_name(".metrics.csv.partial")
        with partial.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(key for row in self.rows for key in row)))
            writer.writeheader()
            writer.writerows(self.rows)
        partial.replace(self.path)

    def after_save_checkpoint(self, checkpoint_callback: Any) -> None:
        self.flush()

    def finalize(self, status: str) -> None:
        self.flush()


def start_wandb(folder: Path, project: str, config: dict[str, Any]) -> WandbLogger:
    import wandb

    logger = WandbLogger(folder.name, folder, project=project, config=config)
    try:
        _ = logger.experiment
    except wandb.Error as error:
        raise InputError(f"W&B did not start; run `wandb login`, or set WANDB_MODE=offline ({error})") from error
    return logger
