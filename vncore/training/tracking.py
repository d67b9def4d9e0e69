"""Weights & Biases."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import WandbLogger
from lightning.pytorch.utilities import rank_zero_only

from vncore.errors import InputError
from vncore.training.checkpointing import BestCheckpoint


@contextmanager
def tracked(folder: Path, config: dict[str, Any], checkpoint: BestCheckpoint) -> Iterator[WandbLogger]:
    """The folder's W&B run, which a resumed run continues. If the block raises, the run is marked as failed."""
    import wandb

    earlier = max(folder.glob("wandb/*run-*/run-*.wandb"), key=lambda file: file.stat().st_mtime, default=None)
    run_id = earlier.stem.removeprefix("run-") if earlier else None
    logger = WandbLogger(
        folder.name, folder, id=run_id, project=config["wandb_project"], config=config, allow_val_change=True
    )
    try:
        run = logger.experiment
    except wandb.Error as error:
        raise InputError(f"W&B did not start; run `wandb login`, or set WANDB_MODE=offline ({error})") from error
    exit_code = 1
    try:
        yield logger
        exit_code = 0
    finally:
        if checkpoint.best.scores and rank_zero_only.rank == 0:  # type: ignore[attr-defined]
            run.summary.update(checkpoint.best.scores)  # sweeps rank by the summary, which would hold the last scores
        run.finish(exit_code=exit_code)
