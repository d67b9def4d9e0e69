"""The entry point of both commands. It imports only the subcommand that is called, so help is instant."""

import atexit
import gc
import importlib
import os
import signal
import sys

from vncore.errors import SIGNAL_EXIT, InputError, Stopped

Subcommands = dict[str, tuple[str, str]]
"""By name: the module whose `main(args)` runs it, and one line of help."""

TRAINING_HELP = {
    "fit": "train from a config; --ckpt_path resumes",
    "validate": "score a checkpoint on the val split",
    "test": "score a checkpoint on the test split",
    "predict": "write a checkpoint's predictions for the test split",
}


def dispatch(program: str, summary: str, own: Subcommands, args: list[str] | None) -> int:
    """Run a subcommand and return the exit code. Bad input ends in one line on stderr, with no traceback."""
    if args is None:
        args = sys.argv[1:]
        atexit.register(_skip_last_collection)
    subcommands = {name: (f"{program}.commands.training", text) for name, text in TRAINING_HELP.items()} | own
    subcommands["export"] = ("vncore.cli.export", "write a checkpoint's weights alone, in half precision")
    subcommands["compare"] = ("vncore.cli.compare", "run a set of configs and print our table beside the paper's")
    if not args or args[0] in ("-h", "--help"):
        lines = "\n".join(f"  {name:<10}{text}" for name, (_, text) in subcommands.items())
        print(f"usage: {program} COMMAND [--help] ...\n\n{summary}\n\n{lines}")
        return 0 if args else 2
    try:
        if args[0] not in subcommands:
            raise InputError(f"unknown command {args[0]!r}: choose from {', '.join(subcommands)}")
        if args[0] in own:  # NumPy's idle threads spin, and take the cores from the workers
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        module = importlib.import_module(subcommands[args[0]][0])
        if args[0] == "compare":
            return module.compare(program, args[1:])
        return module.main(args if args[0] in TRAINING_HELP else args[1:])
    except (InputError, OSError) as error:
        print(f"{program}: error: {error}", file=sys.stderr)
        return 1
    except Stopped as stop:
        print(f"{program}: {stop}", file=sys.stderr)
        return stop.exit_code
    except KeyboardInterrupt as error:
        print(f"{program}: interrupted" + (f": {error}" if error.args else ""), file=sys.stderr)
        return SIGNAL_EXIT + signal.SIGINT


def _skip_last_collection() -> None:
    """The collector's pass over torch's objects is a good part of a short command. Triton would list them as leaks."""
    if "triton" not in sys.modules:
        gc.freeze()
