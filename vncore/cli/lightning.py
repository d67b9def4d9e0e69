"""The LightningCLI behind `fit`, `validate`, `test` and `predict`: from arguments to objects."""

import argparse
import json
import re
import shlex
from pathlib import Path
from typing import Any, ClassVar

import yaml
from jsonargparse import Namespace
from lightning.pytorch import Callback, LightningDataModule
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from vncore.cli.arguments import as_flag, expand_arguments, stored_config
from vncore.cli.run import Run
from vncore.errors import InputError, one_line
from vncore.registry import with_registered_names
from vncore.store.checkpoints import Checkpoint
from vncore.training.checkpointing import Mode
from vncore.training.module import Learner
from vncore.training.run_folder import BEST

TRAINER_DEFAULTS = {
    "default_root_dir": "runs",
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
    "log_every_n_steps": 10,
    "max_epochs": 10,
    "reload_dataloaders_every_n_epochs": 1,  # a callback may turn the training shapes between epochs
}
_IMPORT_HELP = "--import MODULE, which may be repeated, imports your own classes that a checkpoint names."


class TrainingCLI(LightningCLI):
    """Subclasses name the module, the data module and the callbacks of their program."""

    module_class: ClassVar[type[Learner]]
    data_class: ClassVar[type[LightningDataModule]]
    scorer_classes: ClassVar[tuple[tuple[str, type[Callback]], ...]]
    """Callbacks with options, each under its own key of the config."""
    callback_classes: ClassVar[tuple[type[Callback], ...]]
    test_conditions: ClassVar[tuple[str, ...]]
    """The settings that shorten or damage a test, which a checkpoint therefore does not hand on to one."""

    def __init__(self, args: list[str]) -> None:
        program = self.module_class.program
        self.module_class.register_classes()
        try:
            expanded, self.run_name = expand_arguments(program, args, self.test_conditions)
            super().__init__(
                self.module_class,
                self.data_class,
                save_config_callback=None,
                trainer_defaults=TRAINER_DEFAULTS,
                seed_everything_default=0,
                parser_kwargs={"prog": f"{program} {args[0]}", "description": _IMPORT_HELP, "exit_on_error": False},
                args=expanded,
                run=False,
                auto_configure_optimizers=False,
                load_from_checkpoint_support=False,
            )
            callbacks = [self.config_init[key] for key, _ in self.scorer_classes]
            callbacks += [callback() for callback in self.callback_classes]
            run = Run(args, self.model, self.datamodule, self.config_init.trainer.as_dict(), callbacks)
            self.trainer, self.folder = run.execute(self.resolve), run.folder
        except (argparse.ArgumentError, MisconfigurationException) as error:
            raise InputError(one_line(error)) from error
        if args[0] == "fit" and self.trainer.is_global_zero and (self.folder / BEST).is_file():
            conditions = (key for key in self.test_conditions if self.config[key] != self.parser.get_default(key))
            flags = "".join(f" --{key} {json.dumps(self.config[key])}" for key in conditions)
            print(f"Next: {program} test --ckpt_path {shlex.quote(str(self.folder / BEST))}{flags}")

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        for key, scorer in self.scorer_classes:
            parser.add_lightning_class_args(scorer, key)
        parser.add_argument("--ckpt_path", type=str | None, help="The checkpoint or shipped model to score or resume.")
        parser.add_argument("--init_from", type=str | None, help="Start from this checkpoint's or model's weights.")
        parser.add_argument("--name", type=str | None, help="Starts the name of the run's folder.")
        parser.add_argument("--device", type=str | None, help="One device, such as cpu, cuda, cuda:1 or mps.")
        parser.add_argument("--monitor", type=str | None, help="The metric that picks best.ckpt.")
        parser.add_argument("--monitor_mode", type=Mode | None, help="Needed for a metric that no scorer states.")
        parser.add_argument("--reported", type=dict[str, float] | None, help="A paper's figures, for `compare`.")
        parser.add_argument("--wandb", type=bool, default=False, nargs="?", const=True, help="Log to W&B too.")
        parser.add_argument("--wandb_project", type=str, default="rist-choir", help="The W&B project.")

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        self.config = config = parser.parse_args(args)
        config.name = config.name or self.run_name
        if config.data.root is not None:
            config.data.root = str(Path(config.data.root).expanduser().absolute())
        if config.device is not None:
            numbered = re.fullmatch(r"(cuda):(\d+)", config.device)
            config.trainer.accelerator = numbered[1] if numbered else config.device
            config.trainer.devices, config.device = [int(numbered[2])] if numbered else 1, None

    def instantiate_classes(self) -> None:
        """Everything but the trainer, which needs the run's folder."""
        try:
            self.config_init = self.parser.instantiate(self.config)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(one_line(error)) from error
        self.model, self.datamodule = self.config_init.model, self.config_init.data
        self.model.run_config = self._as_stored(self.config)

    def resolve(self, checkpoint: Checkpoint) -> dict[str, Any]:
        """The config that a checkpoint gives with no flags."""
        return self._as_stored(self.parser.parse_args([as_flag(stored_config(checkpoint))]))

    def _as_stored(self, config: Namespace) -> dict[str, Any]:
        return with_registered_names(yaml.safe_load(self.parser.dump(config, skip_unset=False)))
