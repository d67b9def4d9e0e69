"""`export`: a checkpoint small enough to share, with no optimizer state and no local paths."""

import argparse
from pathlib import Path
from typing import Any

from vncore.cli.configs import find_config, merged, read_config_chain
from vncore.errors import InputError
from vncore.store.migrations import KEY

_KEPT = ("pytorch-lightning_version", "epoch", "global_step")
_LOCAL_SETTINGS = ("trainer", "ckpt_path", "init_from")


def exported(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Matrices go to half precision. Vectors, which include the batch statistics, stay as they are."""
    config = {key: value for key, value in checkpoint[KEY]["config"].items() if key not in _LOCAL_SETTINGS}
    config["data"] = {**config.get("data", {}), "root": None}
    weights = {
        name: value.half() if value.ndim > 1 and value.is_floating_point() else value
        for name, value in checkpoint["state_dict"].items()
    }
    kept = {key: checkpoint[key] for key in _KEPT if key in checkpoint}
    header = {key: checkpoint[KEY][key] for key in ("format", "program")} | {"config": config}
    if selection := checkpoint[KEY].get("selection"):
        header["selection"] = selection | {"scores": None}  # they were measured before the rounding
    return {**kept, "state_dict": weights, KEY: header}


def main(args: list[str]) -> int:
    parser = argparse.ArgumentParser("export", description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument(
        "--shipped",
        action="append",
        default=[],
        metavar="PART=MODEL",
        help="for models that ship in the package: hold only the name of a shipped orienter, as in orienter=chair",
    )
    parser.add_argument("--data", metavar="CONFIG", help="make this config's data the default, in place of the run's")
    options = parser.parse_args(args)
    if options.output.exists():
        raise InputError(f"{options.output} exists already")
    if not options.checkpoint.is_file():
        raise InputError(f"{options.checkpoint}: no such checkpoint file")
    from vncore.store.checkpoints import read_checkpoint, refer_to_shipped, write_checkpoint

    checkpoint = read_checkpoint(options.checkpoint)
    if options.data:
        checkpoint[KEY]["config"]["data"] = merged(read_config_chain(find_config(options.data))).get("data", {})
    checkpoint = exported(checkpoint)
    for reference in options.shipped:
        part, _, name = reference.partition("=")
        refer_to_shipped(checkpoint, part, name)
    write_checkpoint(checkpoint, options.output)
    print(f"Wrote {options.output} ({options.output.stat().st_size / 1e6:.1f} MB)")
    return 0
