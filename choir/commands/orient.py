"""The options of `choir orient`."""

from argparse import ArgumentParser
from pathlib import Path

from vncore.cli.job_options import FORMATS_HELP, add_batch_options


def main(argv: list[str]) -> int:
    parser = ArgumentParser(
        prog="choir orient",
        description="Write each shape centred and upright, under its own name and in its own format and units.",
        epilog=FORMATS_HELP,
    )
    parser.add_argument("shapes", nargs="+", type=Path, metavar="FILE", help="shapes, or folders of them")
    add_batch_options(parser)
    parser.add_argument("--up", type=str.lower, choices=["x", "y", "z"], default="y", help="the up axis (default: y)")
    options = parser.parse_intermixed_args(argv)

    from choir.commands.orient_files import orient_files

    return orient_files(options)
