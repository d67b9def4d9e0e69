"""The order in which a checkpoint, configs and flags set a command's options."""

import argparse
import copy
import importlib.util
import itertools
import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from vncore.cli.configs import find_config, read_config_chain
from vncore.cli.job_options import import_modules
from vncore.registry import OWN_PACKAGES, find_class, import_path, unknown_class, with_class_paths
from vncore.store import checkpoints
from vncore.store.migrations import migrated_configs

_ONE_COMMANDS = ("ckpt_path", "init_from")
_TRAININGS = ("trainer", "wandb")
_TRAINER_CLASSES = ("accelerator", "strategy", "logger", "callbacks", "profiler", "plugins")
_CLASS_FLAG = re.compile(r"--model\.(?:network|loss)(?:\.help)?(?=$|=)")
_DOTTED_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)+")


def expand_arguments(program: str, args: list[str], test_conditions: Iterable[str]) -> tuple[list[str], str]:
    """Put the checkpoint's config first, then each named config after those it extends, then the flags.

    Returns those arguments, and a name for the run.
    """
    own = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    own.add_argument("-c", "--config", action="append", default=[])
    own.add_argument("--ckpt_path")
    own.add_argument("--import", dest="modules", action="append", default=[])
    known, flags = own.parse_known_args(args[1:])
    import_modules(known.modules)
    configs: list[dict[str, Any]] = []
    if known.ckpt_path:
        path = checkpoints.find_checkpoint(known.ckpt_path, program)
        dropped = () if args[0] == "fit" else (*_TRAININGS, *test_conditions)
        configs.append(stored_config(checkpoints.read_checkpoint(path, program), dropped))
        flags.append(f"--ckpt_path={path}")
    elif not known.config:
        known.config = [f"{program}_demo"]
    for name in known.config:
        configs += read_config_chain(find_config(name))
    run_name = program if known.ckpt_path else Path(known.config[0]).stem
    return [*map(as_flag, migrated_configs(configs)), *_with_located_classes(flags)], run_name


def as_flag(config: dict[str, Any]) -> str:
    """Our classes are given by location, so that a user's class of the same name cannot be taken for them."""
    if isinstance(model := config.get("model"), dict):
        named = {key: {"class_path": model[key]} for key in ("network", "loss") if isinstance(model.get(key), str)}
        config = config | {
            "model": with_class_paths(model | named, lambda name: name if "." in name else _located(name))
        }
    return f"--config={json.dumps(config, default=str)}"


def stored_config(checkpoint: checkpoints.Checkpoint, dropped: Iterable[str] = ()) -> dict[str, Any]:
    """The settings that a checkpoint hands on, less the `dropped` keys. They never cause an import."""
    config = copy.deepcopy(checkpoint[checkpoints.KEY]["config"])
    for section, _, key in (name.rpartition(".") for name in (*_ONE_COMMANDS, *dropped)):
        (config.get(section, {}) if section else config).pop(key, None)
    config["model"] = with_class_paths(config["model"], _imported)
    classes = [config["model"], [config.get("trainer", {}).get(key) for key in _TRAINER_CLASSES]]
    for name in _DOTTED_NAME.findall(json.dumps(classes, default=str, ensure_ascii=False)):
        module, package = name.rpartition(".")[0], name.partition(".")[0]
        is_foreign = module not in sys.modules and package not in OWN_PACKAGES
        if is_foreign and (package in sys.modules or importlib.util.find_spec(package)):
            raise unknown_class(name)
    return config


def _with_located_classes(flags: list[str]) -> list[str]:
    words = [word for flag in flags for word in (flag.split("=", 1) if _CLASS_FLAG.match(flag) else [flag])]
    return [
        _located(word) if _CLASS_FLAG.fullmatch(before) and "." not in word else word
        for before, word in itertools.pairwise(["", *words])
    ]


def _located(name: str) -> str:
    found = find_class(name)
    return name if found is None else import_path(found)


def _imported(name: str) -> str:
    if find_class(name) is None and name.rpartition(".")[0] not in sys.modules:
        raise unknown_class(name)
    return _located(name)
