"""Where a callback puts what it writes."""

from pathlib import Path
from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.loggers import WandbLogger


def run_folder(trainer: Trainer) -> Path:
    """`trainer.log_dir` would wait for the other processes."""
    return Path((trainer.loggers and trainer.loggers[0].log_dir) or trainer.default_root_dir)


def wandb_run(trainer: Trainer) -> Any:
    return next((logger.experiment for logger in trainer.loggers if isinstance(logger, WandbLogger)), None)
