"""The options that `rist match` and `choir orient` share. Light to import, so that `--help` is quick."""

from argparse import ArgumentParser
from pathlib import Path

FORMATS_HELP = "Shapes are meshes or clouds: PLY, OBJ, OFF, STL, GLB, PCD, XYZ, PTS, TXT, CSV, NPY or NPZ."


def add_batch_options(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="folder for the results")
    parser.add_argument(
        "--model",
        metavar="NAME_OR_CKPT",
        help="a shipped model, such as airplane or chair, or a checkpoint (default: the model for all categories)",
    )
    parser.add_argument("--device", default="cpu", help="such as cpu or cuda (default: cpu)")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results; inputs are never replaced")
