"""What surrounds a training step: data loading, and `fit` as a whole."""

import contextlib
import io
import statistics
import tempfile
from typing import Any

import torch
from lightning.pytorch import Callback
from lightning.pytorch.utilities import move_data_to_device
from vncore.datamodules.augmentation import Augmentation
from vncore.datamodules.module import ShapeDataModule

from benchmarks.measure import Measurement, Row, Setting
from benchmarks.training import Stepper
from choir.commands.training import ChoirCLI
from rist.commands.training import RistCLI

_COMMANDS = {"rist": RistCLI, "choir": ChoirCLI}


def loading(setting: Setting) -> Row:
    data = ShapeDataModule(
        "generated",
        categories=["airplane"],
        batch_size=setting.clouds or setting.by_size(2, 16, 160),
        num_points=1024,
        rotate_train=True,
        augmentation=Augmentation(noise=0.025, patch=0.05),
        steps_per_epoch=10**9,
    )
    data.setup("fit")
    batches = iter(data.train_dataloader())
    return Row(
        f"a batch of {data.batch_size} x 1,024 points, with noise, a removed patch and a rotation",
        setting.measure(lambda: data.on_after_batch_transfer(move_data_to_device(next(batches), setting.device), 0)),
    )


class StepClock(Callback):
    """Notes when each step of `fit` ends, then times the bare step on the same batch, outside that interval."""

    setting: Setting

    def on_train_start(self, trainer: Any, module: Any) -> None:
        self.bare_step = Stepper(module.network, module.loss, module.device, True, 1e-9)
        self.whole: list[float] = []
        self.bare: list[float] = []
        self.start = self.setting.now()

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        self.whole.append(self.setting.now() - self.start)
        with trainer.precision_plugin.forward_context():
            self.bare.append(self.setting.seconds(lambda: self.bare_step(batch)))
        self.start = self.setting.now()


def fit(setting: Setting, program: str) -> Row:
    config = f"{program}_{'airplane' if setting.on_gpu else 'demo'}"
    batch, steps = setting.clouds or setting.by_size(2, 8, 80) * (1 + setting.on_gpu), setting.by_size(23, 23, 6)
    StepClock.setting = setting
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        options = {
            "data": {"dataset": "generated", "categories": "[airplane]", "batch_size": batch, "steps_per_epoch": steps},
            "trainer": {
                "accelerator": setting.device.type,
                "devices": 1,
                "max_epochs": 1,
                "limit_val_batches": 0,
                "log_every_n_steps": min(steps, 10),
                "default_root_dir": folder,
                "callbacks+": f"{__name__}.StepClock",
            },
        }
        flags = [f"--{group}.{name}={value}" for group, values in options.items() for name, value in values.items()]
        trainer: Any = _COMMANDS[program](["fit", "--config", config, *flags]).trainer
    torch.set_float32_matmul_precision("highest")  # `fit` turns TF32 on
    clock = next(callback for callback in trainer.callbacks if isinstance(callback, StepClock))
    whole, bare = (Measurement(statistics.mean(times[3:])) for times in (clock.whole, clock.bare))
    return Row(f"a step of `{config}` with {batch} clouds; the baseline is the bare step", whole, bare)
