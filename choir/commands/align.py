"""The options of `choir align`."""

from argparse import ArgumentParser
from pathlib import Path

from choir.commands.orient import add_pose_options
from vncore.cli.job_options import FORMATS_HELP, add_job_options


def main(argv: list[str]) -> int:
    parser = ArgumentParser(
        prog="choir align",
        description="Write shapes of one kind centred and in one pose, in their own formats and units. Needs no model.",
        epilog=f"--up turns no shape here: it is the axis that the report draws as up. {FORMATS_HELP}",
    )
    parser.add_argument("shapes", nargs="+", type=Path, metavar="FILE", help="shapes, or folders of them")
    parser.add_argument(
        "--like",
        type=Path,
        metavar="FILE",
        help="a shape whose pose all are to take (default: the pose that most share, or else the set's own axes)",
    )
    add_job_options(parser)
    add_pose_options(parser)
    options = parser.parse_intermixed_args(argv)

    from choir.commands.align_files import align_files

    return align_files(options)
