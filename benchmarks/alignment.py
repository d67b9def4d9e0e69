"""How well and how fast `choir.align` aligns ShapeNetPart's shapes, each given in its own random pose.

python -m benchmarks.alignment --root SHAPENETPART --categories airplane chair --shapes 200
"""

import argparse
import time
from pathlib import Path

import torch

import choir
from callbacks.orientation import SYMMETRIES, turns_about_up
from choir.alignment.common_frame import usual_rotation
from datamodules.sampling import seed_of, seeded_rotations
from datamodules.sources import SPLITS, load_split
from vncore.neighbors import spread_rows
from vncore.rotations import angle_between

WRONG_DEGREES = 45


def measure(root: Path, category: str, split: str, limit: int | None) -> str:
    shapes = load_split("shapenetpart", root, [category], split)  # type: ignore[arg-type]
    rows = spread_rows(len(shapes), limit, torch.device("cpu")).tolist()
    turns = seeded_rotations([seed_of(0, shapes.ids[row]) for row in rows])
    clouds = torch.from_numpy(shapes.points[rows]) @ turns
    wall, cpu = time.perf_counter(), time.process_time()
    poses = choir.align(clouds)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    net = (torch.stack([pose.rotation for pose in poses]) @ turns.mT).double()
    twins = net[:, None] @ turns_about_up(SYMMETRIES.get(category, 1))
    errors = angle_between(twins, usual_rotation(twins.flatten(0, 1))[0]).amin(1)
    wrong, doubtful = errors > WRONG_DEGREES, torch.tensor([pose.doubtful for pose in poses])
    return (
        f"| {category} | {len(rows)} | {wrong.float().mean():.1%} | {errors.median():.1f} | {doubtful.sum()} "
        f"| {(doubtful & wrong).sum()} | {wall:.1f} | {cpu:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, required=True)
    parser.add_argument("--categories", nargs="+", default=["airplane", "chair", "car"])
    parser.add_argument("--split", choices=SPLITS, default="test")
    parser.add_argument("--shapes", type=int, help="at most this many of each category")
    options = parser.parse_args()
    print(
        f"| | shapes | over {WRONG_DEGREES} degrees off | median | doubtful | of those, off | seconds | CPU seconds |"
    )
    print("|---" * 8 + "|")
    for category in options.categories:
        print(measure(options.root, category, options.split, options.shapes), flush=True)


if __name__ == "__main__":
    main()
