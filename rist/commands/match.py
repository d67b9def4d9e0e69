"""The options of `rist match`."""

from argparse import ArgumentParser
from pathlib import Path

from vncore.cli.job_options import FORMATS_HELP, add_job_options, add_model_options


def main(argv: list[str]) -> int:
    parser = ArgumentParser(
        prog="rist match",
        description="Find the source point that corresponds to each target point, and transfer labels and keypoints.",
        epilog=FORMATS_HELP,
    )
    parser.add_argument(
        "source",
        type=Path,
        metavar="SOURCE",
        help="a shape, or a folder of examples with labels and keypoints beside each",
    )
    parser.add_argument("targets", nargs="+", type=Path, metavar="TARGET", help="shapes, or folders of them")
    add_job_options(parser)
    add_model_options(parser)
    parser.add_argument("--keep-floor", action="store_true", help="take a floor or table top as part of the object")
    parser.add_argument("--labels", type=Path, metavar="FILE", help="a number or name per source point or face")
    parser.add_argument(
        "--vote",
        nargs=2,
        type=Path,
        action="append",
        default=[],
        metavar=("SHAPE", "LABELS"),
        help="a further labelled shape that votes on the labels; may be repeated",
    )
    parser.add_argument(
        "--keypoints", type=Path, metavar="FILE", help="one per row: an optional name, then x y z or a source row"
    )
    options = parser.parse_intermixed_args(argv)
    if options.vote and not options.labels:
        parser.error("--vote needs --labels for the source too")
    if options.source.is_dir() and (options.labels or options.keypoints):
        parser.error(f"{options.source} is a folder, so labels and keypoints lie beside its shapes, as a.labels.txt")

    from rist.commands.match_files import match_files

    return match_files(options)
