"""The order in which a checkpoint, configs and flags set a command's options."""

import argparse
import json
from pathlib import Path
from typing import Any

from vncore.cli.configs import find_config, read_config_chain
from vncore.errors import InputError
from vncore.store import checkpoints
from vncore.store.migrations import migrated_configs

# These belong to one command, so a checkpoint does not hand them on.
_NOT_INHERITED = ("ckpt_path", "init_from", "weights_only", "verbose", "return_predictions")


def expand_arguments(program: str, args: list[str]) -> tuple[list[str], str]:
    """Put the checkpoint's config first, then each named config after those it extends, then the flags.

    Returns those arguments, and a name for the run.
    """
    own = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    own.add_argument("-c", "--config", action="append", default=[])
    own.add_argument("--ckpt_path")
    known, flags = own.parse_known_args(args[1:])
    configs: list[dict[str, Any]] = []
    if known.ckpt_path:
        path = checkpoints.find_checkpoint(known.ckpt_path, program)
        checkpoint = checkpoints.read_checkpoint(path, program)
        configs.append(_inherited(checkpoint[checkpoints.KEY]["config"], args[0]))
        flags += ["--ckpt_path", str(path)]
        if args[0] == "fit" and "optimizer_states" not in checkpoint:
            raise InputError(f"{known.ckpt_path} holds weights only: start from it with --init_from")
    elif not known.config:
        known.config = [f"{program}_demo"]
    for name in known.config:
        configs += read_config_chain(find_config(name))
    run_name = program if known.ckpt_path else Path(known.config[0]).stem
    return [
        args[0],
        *(f"--config={json.dumps(config, default=str)}" for config in migrated_configs(configs)),
        *flags,
    ], run_name


def _inherited(config: dict[str, Any], subcommand: str) -> dict[str, Any]:
    dropped = _NOT_INHERITED if subcommand == "fit" else (*_NOT_INHERITED, "trainer", "wandb")
    return {key: value for key, value in config.items() if key not in dropped}
