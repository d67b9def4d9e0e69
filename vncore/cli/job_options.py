"""The options of every command that works through many files. Light to import, so that `--help` is quick."""

import glob
import importlib
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from pathlib import Path

from vncore.errors import InputError

FORMATS_HELP = "Shapes are meshes or clouds: PLY, OBJ, OFF, STL, glTF, GLB, PCD, LAS, LAZ, NPY, NPZ or a text table."


def add_job_options(parser: ArgumentParser) -> None:
    """What `JobRunner` reads, and `--columns`."""
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="folder for the results")
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="replace earlier results whose input or settings have changed; no other file is ever replaced",
    )
    add_columns_option(parser)
    parser.add_argument(
        "--workers", type=_count, metavar="N", help="files to work on at once (default: one per core, up to 8)"
    )


def add_columns_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--columns",
        type=lambda text: text.split(","),
        metavar="NAMES",
        help="what each column of a table holds, such as id,x,y,z,nx,ny,nz; or the three headers of x, y and z",
    )


def add_model_options(parser: ArgumentParser) -> None:
    """`--model`, `--device`, and `--import`, whose modules `import_modules(options.imports)` loads."""
    parser.add_argument(
        "--model",
        metavar="NAME_OR_CKPT",
        help="a shipped model, such as airplane or chair, or a checkpoint (default: the model for all categories)",
    )
    parser.add_argument("--device", default="cpu", help="such as cpu or cuda (default: cpu)")
    parser.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="MODULE",
        help="the module or .py file that defines a checkpoint's network, if that is your own; may be repeated",
    )


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number of 1 or more, not {text!r}")
    return int(text)


def import_modules(names: Sequence[str]) -> list[Path]:
    """Import each module, looking in the current folder first, and return the files that they came from."""
    files = []
    for name in names:
        folder, module = (Path(name).parent, Path(name).stem) if name.endswith(".py") else (Path(), name)
        if name.endswith(".py") and folder.resolve().is_relative_to(Path.cwd()):
            # Under the name that a config in the current folder gives it, which is the one that checkpoints hold.
            folder, module = Path(), ".".join([*folder.resolve().relative_to(Path.cwd()).parts, module])
        sys.path.insert(0, str(folder.resolve()))
        try:
            file = importlib.import_module(module).__file__
        except Exception as error:  # The module is the user's own code, which may raise anything.
            raise InputError(f"--import {name}: {type(error).__name__}: {error}") from error
        files += [Path(file)] if file else []
    return files


def expand_wildcards(paths: Sequence[Path]) -> list[Path]:
    """Windows' shells pass `*.ply` on as it is. A path that exists, or that matches nothing, stays."""
    expanded: list[Path] = []
    for path in paths:
        matches = [] if os.path.lexists(path) else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
        expanded += [Path(match) for match in matches] or [path]
    return expanded
