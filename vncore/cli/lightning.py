"""The LightningCLI behind `fit`, `validate`, `test` and `predict`."""

import argparse
import logging
import sys
import warnings
from pathlib import Path
from typing import Any, ClassVar

import torch
import yaml
from lightning.pytorch import Callback, LightningDataModule, Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities import rank_zero_info, rank_zero_only
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from vncore.cli.arguments import expand_arguments
from vncore.cli.stages import create_run_folder
from vncore.cli.weights import load_starting_weights
from vncore.errors import InputError
from vncore.registry import register_package, with_registered_names
from vncore.store import checkpoints
from vncore.training.acceleration import keep_freed_memory
from vncore.training.module import Learner
from vncore.training.run_folder import (
    BestCheckpoint,
    LastCheckpoint,
    MetricsTable,
    SafeCheckpointIO,
    run_folder_of,
    start_wandb,
)

TRAINER_DEFAULTS = {
    "default_root_dir": "runs",
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
    "log_every_n_steps": 10,
    "max_epochs": 10,
    # Lightning starts the loader before it restores the epoch, so a resumed run would repeat the first epoch's batches.
    "reload_dataloaders_every_n_epochs": 1,
}
_QUIET_WARNINGS = (
    "does not have many workers",
    "exists and is not empty",
    "LeafSpec",
    "args parameter",
    "in eval mode",
    "Be aware",
    "instantiate_classes",
    "JsonargparseDeprecationWarning",
    "dirpath has changed",
    "smaller than the logging interval",
)


class TrainingCLI(LightningCLI):
    """Subclasses name the module, the data module and the callbacks of their program."""

    module_class: ClassVar[type[Learner]]
    data_class: ClassVar[type[LightningDataModule]]
    scorer_classes: ClassVar[tuple[tuple[str, type[Callback]], ...]]
    """Callbacks with options, each under its own key of the config."""
    callback_classes: ClassVar[tuple[type[Callback], ...]]

    def __init__(self, args: list[str]) -> None:
        self.program = self.module_class.program
        self.command = args[0]
        keep_freed_memory()
        for package in self.module_class.packages:
            register_package(package)
        logging.getLogger("lightning.pytorch.utilities.rank_zero").addFilter(_is_not_advertisement)
        for text in _QUIET_WARNINGS:
            warnings.filterwarnings("ignore", f"(?s).*{text}")
        options = {"exit_on_error": False}
        try:
            args, self.run_name = expand_arguments(self.program, args)
            super().__init__(
                self.module_class,
                self.data_class,
                save_config_callback=None,
                trainer_defaults=TRAINER_DEFAULTS,
                seed_everything_default=0,
                parser_kwargs={"prog": self.program, **options, self.command: dict(options)},
                args=args,
                auto_configure_optimizers=False,
                load_from_checkpoint_support=False,
            )
        except (argparse.ArgumentError, MisconfigurationException) as error:
            raise InputError(_one_line(error)) from error

    def subcommands(self) -> dict[str, set[str]]:  # type: ignore[override]
        """Building a parser is slow, so only the one that is called is built."""
        return {self.command: LightningCLI.subcommands()[self.command]}

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        for key, scorer in self.scorer_classes:
            parser.add_lightning_class_args(scorer, key)
        parser.add_argument("--name", type=str | None, help="Starts the name of the run's folder.")
        parser.add_argument("--monitor", type=str | None, help="The metric that picks best.ckpt.")
        parser.add_argument("--init_from", type=str | None, help="Start from this checkpoint's or model's weights.")
        parser.add_argument("--reported", type=dict[str, float] | None, help="A paper's figures, for `compare`.")
        parser.add_argument("--wandb", type=bool, default=False, nargs="?", const=True, help="Log to W&B too.")
        parser.add_argument("--wandb_project", type=str, default="rist-choir", help="The W&B project.")

    def _parse_ckpt_path(self) -> None:
        """`expand_arguments` has put the checkpoint's values under the flags; Lightning would put them on top."""

    def instantiate_classes(self) -> None:
        self.settings = self.config[self.subcommand]
        if self.settings.data.root is not None:
            self.settings.data.root = str(Path(self.settings.data.root).expanduser().absolute())
        self.settings.name = self.settings.name or self.run_name
        try:
            super().instantiate_classes()
        except InputError:
            raise
        except ValueError as error:
            raise InputError(_one_line(error)) from error

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        settings, model = self.settings, self.model
        model.run_config = with_registered_names(
            yaml.safe_load(self._parser(self.subcommand).dump(settings, skip_unset=False))
        )
        self._load_weights()
        if "verbose" in settings:
            self.config_init[self.subcommand].verbose = False  # the results are printed as a table
        if _is_first_process():
            # Bad data is reported before a folder is made for the run.
            self.datamodule.prepare_data()
            self.datamodule.setup(self.subcommand)
        self.folder = self._folder()
        config = {**self._get(self.config_init, "trainer"), "use_distributed_sampler": False}
        if config["accelerator"] == "auto" and not torch.cuda.is_available():
            config["accelerator"] = "cpu"  # Apple's MPS has no float64
        config["plugins"] = [*_as_list(config["plugins"]), SafeCheckpointIO()]
        config["logger"] = [*self._loggers(), *_as_list(config["logger"])]
        callbacks = [self._get(self.config_init, key) for key, _ in self.scorer_classes]
        callbacks += [callback() for callback in self.callback_classes]
        if self.subcommand == "fit" and config["enable_checkpointing"] is not False:
            folder = self.folder / "checkpoints"
            callbacks += [BestCheckpoint(folder, settings.monitor), LastCheckpoint(folder)]
        return self._instantiate_trainer(config, callbacks)

    def _load_weights(self) -> None:
        """Check now that the checkpoint fits the network, and apply `--init_from`."""
        load_starting_weights(self.model, self.command, self.settings.ckpt_path, self.settings.init_from)

    def _folder(self) -> Path:
        root = Path(self.settings.trainer.default_root_dir or "runs").expanduser()
        if not _is_first_process():
            return root  # only the first process writes
        checkpoint = Path(self.settings.ckpt_path or "")
        resumed = run_folder_of(checkpoint) if self.subcommand == "fit" and checkpoint.name == "last.ckpt" else None
        suffix = "" if self.subcommand == "fit" else f"-{self.subcommand}"
        return resumed or create_run_folder(root, self.settings.name + suffix)

    def _loggers(self) -> list[Logger]:
        if not self.settings.wandb:
            return [MetricsTable(self.folder)]
        return [MetricsTable(self.folder), start_wandb(self.folder, self.settings.wandb_project, self.model.run_config)]

    def _run_subcommand(self, subcommand: str) -> None:
        if _is_first_process():
            # A training run's config starts that run afresh, also after it was resumed.
            config = self.model.run_config | ({"ckpt_path": None} if subcommand == "fit" else {})
            (self.folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        rank_zero_info(f"Data: {self.datamodule}\nRun folder: {self.folder}")
        # TF32 is for training. Its rounding would cost a trained model its stability.
        torch.set_float32_matmul_precision("high" if subcommand == "fit" and torch.cuda.is_available() else "highest")
        try:
            super()._run_subcommand(subcommand)
        finally:
            if self.settings.wandb and "wandb" in sys.modules:
                sys.modules["wandb"].finish()

    def after_fit(self) -> None:
        best = self.folder / "checkpoints" / "best.ckpt"
        last = best.with_name("last.ckpt")
        if self.trainer.is_global_zero and last.is_file():
            if not best.is_file():  # validation was switched off
                checkpoints.write_checkpoint(checkpoints.read_checkpoint(last), best)
            print(f"Next: {self.program} test --ckpt_path {best}")


def _is_first_process() -> bool:
    """Known from the environment, before there is a trainer."""
    return rank_zero_only.rank == 0  # type: ignore[attr-defined]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None or isinstance(value, bool) else [value]


def _one_line(error: Exception) -> str:
    text = " ".join(str(error).split())
    return text if len(text) <= 400 else f"{text[:250]} ... {text[-140:]}"


def _is_not_advertisement(record: logging.LogRecord) -> bool:
    return not any(word in record.getMessage() for word in ("Tip:", "TPU available", "to estimate number"))
