"""The options of `choir orient`."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from vncore.cli.job_options import FORMATS_HELP, add_job_options, add_model_options

AXES = ("x", "y", "z")


def add_pose_options(parser: ArgumentParser) -> None:
    """What `PoseWriter` reads."""
    parser.add_argument("--up", type=str.lower, choices=AXES, default="y", help="the up axis (default: y)")
    parser.add_argument(
        "--doubtful",
        choices=["turn", "keep"],
        default="turn",
        help="turn a shape whose pose is doubtful like any other, or keep it as it was given (default: turn)",
    )
    parser.add_argument(
        "--choose", type=Path, metavar="FILE", help="poses chosen in report.html, which saves this file"
    )


def direction(text: str) -> list[float]:
    """From `-z`, or three numbers."""
    if (axis := text.lower().lstrip("+-")) in AXES:
        return [(-1.0 if text.startswith("-") else 1.0) if axis == name else 0.0 for name in AXES]
    try:
        x, y, z = map(float, text.replace(",", " ").split())
    except ValueError:
        raise ArgumentTypeError(f"expected an axis such as -z, or three numbers such as 0,0,-1, not {text!r}") from None
    if not 0 < abs(x) + abs(y) + abs(z) < float("inf"):
        raise ArgumentTypeError(f"{text} is not a direction")
    return [x, y, z]


def _with_gravity_attached(argv: list[str]) -> list[str]:
    """argparse would take `-z` for an option, and `0 0 -1` for one value and two files."""
    if "--gravity" not in argv:
        return argv
    start = argv.index("--gravity") + 1
    try:
        count = len([float(word) for word in argv[start : start + len(AXES)]])
    except ValueError:
        count = 1
    value = " ".join(argv[start : start + count])
    return [*argv[: start - 1], f"--gravity={value}", *_with_gravity_attached(argv[start + count :])]


def main(argv: list[str]) -> int:
    parser = ArgumentParser(
        prog="choir orient",
        description="Write each shape centred and upright, under its own name and in its own format and units.",
        epilog=FORMATS_HELP,
    )
    parser.add_argument("shapes", nargs="+", type=Path, metavar="FILE", help="shapes, or folders of them")
    add_job_options(parser)
    add_model_options(parser)
    add_pose_options(parser)
    parser.add_argument(
        "--gravity",
        type=direction,
        metavar="DOWN",
        help="the known down direction in the files' own coordinates, such as -z or 0,0,-1; only the heading is chosen",
    )
    parser.add_argument("--keep-floor", action="store_true", help="take a floor or table top as part of the object")
    options = parser.parse_intermixed_args(_with_gravity_attached(argv))

    from choir.commands.orient_files import orient_files

    return orient_files(options)
