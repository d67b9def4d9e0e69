"""Ending a run when a scheduler asks for it."""

import os
import signal
import subprocess
import threading
from types import FrameType
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.environments import SLURMEnvironment

from vncore.errors import Stopped
from vncore.training.checkpointing import LastCheckpoint


class StopOnSignal(Callback):
    """On SIGTERM, all processes stop before the same step, save `last.ckpt` and fail. On SLURM's signal they requeue.

    This replaces Lightning's handlers, which exit with 0, call collectives in the middle of a step, and save where
    other jobs would resume from. Lightning installs them just before these hooks, and restores the earlier ones.
    """

    def __init__(self, last: LastCheckpoint | None) -> None:
        self.last, self.received = last, 0

    def listen(self, trainer: Trainer, pl_module: LightningModule) -> None:
        def receive(number: int, frame: FrameType | None) -> None:
            self.received = max(self.received, number)  # SIGTERM beats the request to requeue
            if trainer.state.fn != "fit":
                if trainer.strategy.launcher is not None:
                    trainer.strategy.launcher.kill(number)
                raise Stopped(number, "nothing was written")

        if threading.current_thread() is threading.main_thread():
            for number in filter(None, (signal.SIGTERM, _requeue_signal(trainer))):
                signal.signal(number, receive)

    on_train_start = on_validation_start = on_test_start = on_predict_start = listen

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, *_: Any) -> None:
        number = self.received
        if trainer.world_size > 1:
            number = int(trainer.strategy.reduce(torch.full((), number, device=pl_module.device), reduce_op="max"))
        if not number:
            return
        if self.last is None:
            raise Stopped(number, "checkpoints are switched off")
        self.last.save(trainer)
        if number == _requeue_signal(trainer) and trainer.is_global_zero:
            subprocess.run(["scontrol", "requeue", _slurm_job()], check=False)
        raise Stopped(number, f"resume with --ckpt_path {self.last.path}" if trainer.is_global_zero else "")


def _slurm_job() -> str:
    """One task of an array has the array's own number, which would requeue them all."""
    in_array = "SLURM_ARRAY_JOB_ID" in os.environ
    return ("{SLURM_ARRAY_JOB_ID}_{SLURM_ARRAY_TASK_ID}" if in_array else "{SLURM_JOB_ID}").format_map(os.environ)


def _requeue_signal(trainer: Trainer) -> int | None:
    if not SLURMEnvironment.detect():
        return None
    cluster = getattr(trainer.strategy, "cluster_environment", None)  # a single device has none
    cluster = cluster if isinstance(cluster, SLURMEnvironment) else SLURMEnvironment()
    return cluster.requeue_signal if cluster.auto_requeue else None
