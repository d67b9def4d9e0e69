"""What makes a resumed run end like an unbroken one, wherever it was stopped."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import torch
from lightning.pytorch import Callback, LightningModule, Trainer


class Position(NamedTuple):
    """The batch that a run trains on next."""

    epoch: int = 0
    batch: int = 0


@runtime_checkable
class Resumable(Protocol):
    def resume_at(self, position: Position) -> None:
        """Leave out that epoch's earlier batches."""


def restart_from(checkpoint: dict[str, Any], accumulation: int) -> Position:
    """Find where a checkpoint stopped, and rewrite its counters so that Lightning goes on exactly there.

    Lightning counts an epoch that `max_steps` or `max_time` cut short as complete, and takes another path for each
    hook that a checkpoint can be saved in. Every one becomes "at an epoch's start, just after some batch".
    """
    loop = checkpoint["loops"]["fit_loop"]
    batches, epoch = loop["epoch_loop.batch_progress"], max(loop["epoch_progress"]["current"]["started"] - 1, 0)
    done, total = batches["current"]["processed"], batches["total"]["processed"]
    if batches["is_last_batch"] and batches["current"]["ready"] == done:
        epoch, done = epoch + 1, 0
    # Gradients are not stored, so the batches of an unfinished accumulation are seen again.
    done, total = done - done % accumulation, total - done % accumulation

    def just_after(count: int) -> dict[str, int]:
        return {"ready": count, "started": count, "processed": count, "completed": count - 1}

    at_start = {"ready": epoch + 1, "started": epoch, "processed": epoch, "completed": epoch}
    loop["epoch_progress"] = {"total": at_start, "current": at_start}
    loop["epoch_loop.batch_progress"] = {
        "total": just_after(total),
        "current": just_after(done),
        "is_last_batch": False,
    }
    loop["epoch_loop.state_dict"] = {"_batches_that_stepped": checkpoint["global_step"] - 1}
    loop.pop("epoch_loop.val_loop.batch_progress", None)
    return Position(epoch, done)


class SeededSteps(Callback):
    """Seeds torch's global generator at each step, so that dropout does not depend on where the process started."""

    def __init__(self) -> None:
        self.seed = torch.initial_seed()

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        seed = abs(hash((self.seed, trainer.global_rank, trainer.current_epoch, batch_idx)))
        # `torch.manual_seed` would take a millisecond, to prepare every kind of device.
        torch.default_generator.manual_seed(seed)
        if pl_module.device.type != "cpu":
            torch.get_device_module(pl_module.device).manual_seed(seed)
