"""One `fit`, `validate`, `test` or `predict`: its weights, its folder and its trainer."""

import logging
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from signal import SIGTERM
from typing import Any

import torch
import yaml
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities import rank_zero_info, rank_zero_only
from lightning.pytorch.utilities.exceptions import SIGTERMException

from vncore.cli import continuation, weights
from vncore.errors import InputError, Stopped, one_line
from vncore.io.atomic import writing_atomically
from vncore.precision import without_tf32
from vncore.store.checkpoints import Checkpoint, find_checkpoint, read_checkpoint
from vncore.training import run_folder, tracking
from vncore.training.acceleration import keep_freed_memory
from vncore.training.checkpointing import BestCheckpoint, LastCheckpoint, SafeCheckpointIO, Selection, selection_rule
from vncore.training.metrics_table import LogEveryEpoch, MetricsTable
from vncore.training.module import Learner
from vncore.training.resuming import SeededSteps
from vncore.training.scoring import LOSS, scorers_among
from vncore.training.signals import StopOnSignal

Resolve = Callable[[Checkpoint], dict[str, Any]]
"""From a checkpoint to the config that it gives with no flags."""


class Run:
    """Everything that can be wrong with the settings, the checkpoint or the data is found before a folder is made."""

    def __init__(
        self, args: list[str], module: Learner, data: Any, trainer_options: dict[str, Any], callbacks: list[Callback]
    ) -> None:
        self.args, self.command, self.module, self.data = args, args[0], module, data
        self.settings, self.options = module.run_config, trainer_options
        self.callbacks = [*_as_list(trainer_options["callbacks"]), *callbacks]
        self.root = Path(trainer_options["default_root_dir"] or "runs").expanduser()
        # Only the first process writes and selects, so these stand in for the others.
        self.folder, self.selection = self.root / self.settings["name"], Selection(f"val/{LOSS}", False)
        self.validation: dict[str, Any] | None = None
        self.table = MetricsTable(self.folder)

    def execute(self, resolve: Resolve) -> Trainer:
        keep_freed_memory()
        _quieten_lightning()
        checkpoint = self._load_weights()
        if rank_zero_only.rank == 0:  # type: ignore[attr-defined]
            self.data.prepare_data()
            self.data.setup(self.command)
            self._open_folder(checkpoint, resolve)
        rank_zero_info(f"Data: {self.data}\nRun folder: {self.folder}")
        with ExitStack() as stack:
            loggers: list[Logger] = [self.table]
            best = BestCheckpoint(self.folder, self.selection)
            if self.settings["wandb"]:
                loggers.append(stack.enter_context(tracking.tracked(self.folder, self.settings, best)))
            trainer = self._trainer(loggers, best)
            try:
                self._fit(trainer) if self.command == "fit" else self._evaluate(trainer)
            except SIGTERMException as error:  # it came before our handler was in place, and would exit with 0
                raise Stopped(SIGTERM, "") from error
        return trainer

    def _load_weights(self) -> Checkpoint | None:
        """Returns the checkpoint of `--ckpt_path`."""
        settings, module, fitting = self.settings, self.module, self.command == "fit"
        if fitting and (requeued := run_folder.requeued_checkpoint(self.root, self.args)):
            settings["ckpt_path"] = str(requeued)
        source = settings["ckpt_path"] or settings["init_from"]
        if source is None:
            weights.refuse_random_weights(module, self.command)
            return None
        path = find_checkpoint(source, module.program)
        checkpoint = read_checkpoint(path, module.program)
        if settings["ckpt_path"] is None and fitting:
            weights.start_from(module, checkpoint)
            return None
        if fitting:
            module.require_resumable(checkpoint)
        weights.take_weights(module, checkpoint, fitting)
        return checkpoint

    def _open_folder(self, checkpoint: Checkpoint | None, resolve: Resolve) -> None:
        name, continued = f"{self.settings['name']}-{self.command}", None
        if self.command == "fit":
            name, self.validation = self.settings["name"], self.data.describe("val")
            continued = self._continued_folder(checkpoint, resolve) if checkpoint else None
            if continued is None:
                self.selection = self._rule(self.settings["monitor"])
        self.folder = continued or run_folder.create_run_folder(self.root, name)
        self.table = MetricsTable(self.folder, checkpoint["global_step"] if checkpoint and continued else 0)
        if self.command == "fit":
            run_folder.mark_slurm_job(self.folder, self.args)
        if continued is None:
            self._update_files()

    def _continued_folder(self, checkpoint: Checkpoint, resolve: Resolve) -> Path | None:
        """The checkpoint's own folder, whose best score then has to be beaten, unless validation has changed."""
        folder, best = continuation.own_folder(checkpoint)
        if folder is None:
            return None
        network, shapes = self.module.network, self.validation or {}
        causes = continuation.changes_to_validation(checkpoint, resolve(checkpoint), self.settings, network, shapes)
        if not causes:
            rule = self._rule(self.settings["monitor"] or (best.metric if best else None))
            if best is None or (rule.metric, rule.higher_is_better) == (best.metric, best.higher_is_better):
                self.selection = best or rule
                return folder
        continuation.explain_new_folder(causes or ["monitor"])
        return None

    def _rule(self, monitor: str | None) -> Selection:
        scorers = scorers_among(self.callbacks)
        return selection_rule(scorers, self.module.network, self.data, monitor, self.settings["monitor_mode"])

    @rank_zero_only
    def _update_files(self) -> None:
        # A training run's config starts that run afresh, also after it was resumed.
        config = self.settings | ({"ckpt_path": None} if self.command == "fit" else {})
        with writing_atomically(self.folder / run_folder.CONFIG) as scratch:
            scratch.write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
        self.table.flush()

    def _trainer(self, loggers: list[Logger], best: BestCheckpoint) -> Trainer:
        options, callbacks, last = dict(self.options), list(self.callbacks), None
        if self.command == "fit":
            callbacks += [SeededSteps(), LogEveryEpoch()]
            if options["enable_checkpointing"] is not False and not options["fast_dev_run"]:
                last = LastCheckpoint(self.folder, self.validation, self._update_files)
                callbacks += [best, last]
        if options["accelerator"] == "auto" and not torch.cuda.is_available():
            options["accelerator"] = "cpu"  # Apple's MPS is untried, so it must be asked for
        if last is None and options["enable_checkpointing"] is not False:  # or Lightning adds a callback of its own
            options["enable_checkpointing"] = any(isinstance(callback, ModelCheckpoint) for callback in callbacks)
        options |= {
            "callbacks": [*callbacks, StopOnSignal(last)],
            "logger": [*loggers, *_as_list(options["logger"])],
            "plugins": [*_as_list(options["plugins"]), SafeCheckpointIO()],
            # Under SLURM, Lightning resumes from any `hpc_ckpt_N.ckpt` in this folder, so it must be the run's own.
            "default_root_dir": self.folder,
        }
        try:
            return Trainer(**options)
        except ValueError as error:
            raise InputError(one_line(error)) from error

    def _fit(self, trainer: Trainer) -> None:
        if torch.cuda.is_available():
            torch.set_float32_matmul_precision("high")
        source = self.settings["ckpt_path"]
        trainer.fit(self.module, datamodule=self.data, ckpt_path=source and Path(source).expanduser().absolute())

    def _evaluate(self, trainer: Trainer) -> None:
        # The callbacks print and write the results.
        quiet = {"return_predictions": False} if self.command == "predict" else {"verbose": False}
        with without_tf32():  # it is for training: its rounding would cost a trained model its stability
            getattr(trainer, self.command)(self.module, datamodule=self.data, **quiet)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None or isinstance(value, bool) else [value]


def _quieten_lightning() -> None:
    logging.getLogger("lightning.pytorch.utilities.rank_zero").addFilter(_is_about_this_run)
    # Lightning itself uses a class that torch has deprecated, for every loader.
    warnings.filterwarnings("ignore", category=FutureWarning, module=r"lightning\.pytorch\.utilities\._pytree")


def _is_about_this_run(record: logging.LogRecord) -> bool:
    return not any(word in record.getMessage() for word in ("Tip:", "TPU available", "to estimate number"))
