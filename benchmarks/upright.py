"""Score an orienter through `choir.load` on whole shapes, views, floors and real scans, each in a random pose."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation

import choir
from benchmarks.views import on_floor, single_view
from callbacks.metrics import FLIP_DEGREES, rotation_spread
from callbacks.upright import POSE_DEGREES, UP_DEGREES, pose_error, up_error
from choir.floors import Standing
from datamodules.sources import load_split

UPRIGHT_NET = "bed bench bottle bowl car chair cone cup lamp monitor sofa stool table toilet vase"
VIEWED = ["airplane", "car", "chair", "motorbike"]
CASES = ["modelnet40", "unseen", "shapenetpart", "views", "floors", "scans"]
SURE = 0.9


class Result(NamedTuple):
    kind: str
    net_rotation: torch.Tensor
    confidence: float
    named: str | None
    had_floor: bool
    seconds: float


def shapes(dataset: str, kinds: list[str] | None, options: argparse.Namespace) -> Iterator[tuple[str, np.ndarray]]:
    """Up to `--shapes` of each kind, evenly spaced, without the repeats that fill a small cloud up."""
    data = load_split(dataset, options.root / dataset, kinds, options.split)
    for index, kind in enumerate(data.category_names):
        rows = np.flatnonzero(data.category == index)
        count = min(len(rows), options.shapes or len(rows))
        for row in rows[np.arange(count) * len(rows) // max(count, 1)]:
            yield kind, data.points[row][np.sort(np.unique(data.points[row], axis=0, return_index=True)[1])]


def clouds(case: str, options: argparse.Namespace, random: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    if case in ("modelnet40", "shapenetpart"):
        yield from shapes(case, options.kinds, options)
    elif case == "unseen":
        yield from shapes("everyday", None, options)
    elif case == "scans":
        for path in sorted((options.root / "scans").glob("*.npy")):
            yield from [(path.stem.partition("_")[0], np.load(path))] * options.turns
    else:
        for kind, points in shapes("shapenetpart", VIEWED, options):
            yield kind, single_view(on_floor(points, random) if case == "floors" else points, random)


def run(model: choir.OrientModel, case: str, options: argparse.Namespace) -> list[Result]:
    random, results = np.random.default_rng(options.seed), []
    for kind, points in clouds(case, options, random):
        turn = Rotation.random(random_state=random).as_matrix()
        start = time.perf_counter()
        prepared, pose = model.examine(points.astype(np.float64) @ turn)
        seconds, net = time.perf_counter() - start, torch.from_numpy(pose.rotation @ turn.T)
        results.append(Result(kind, net, pose.confidence, pose.kind, isinstance(prepared, Standing), seconds))
    return results


def row(name: str, results: list[Result]) -> str:
    nets, sure = torch.stack([r.net_rotation for r in results]), torch.tensor([r.confidence >= SURE for r in results])
    up, pose = up_error(nets), pose_error(nets)
    shares = [
        up <= UP_DEGREES,
        up <= POSE_DEGREES,
        pose <= POSE_DEGREES,
        sure,
        up[sure] <= UP_DEGREES,
        torch.tensor([r.named == r.kind for r in results]),
        torch.tensor([r.named is None for r in results]),
        torch.tensor([r.had_floor for r in results]),
    ]
    cells = [name, len(results), *(f"{100 * share.double().mean():.1f}" for share in shares)]
    cells += [f"{rotation_spread(nets):.1f} ({(pose > FLIP_DEGREES).sum()})"]
    return "| " + " | ".join(map(str, [*cells, f"{1000 * np.median([r.seconds for r in results]):.0f}"])) + " |"


def main(args: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.upright", description=__doc__)
    parser.add_argument("--root", type=Path, required=True, help="holds shapenetpart/, modelnet40/, everyday/, scans/")
    parser.add_argument("--model")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--kinds", nargs="+", help="of modelnet40 or shapenetpart")
    parser.add_argument("--shapes", type=int, help="at most this many of each kind")
    parser.add_argument("--turns", type=int, default=1, help="poses of each real scan")
    parser.add_argument("--by-kind", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(args)
    model = choir.load(options.model)
    print(
        f"| case | shapes | up within {UP_DEGREES} | up within {POSE_DEGREES} | pose within {POSE_DEGREES} "
        f"| confidence {SURE} or more | of those, upright | named rightly | not named | floor found "
        "| consistency (flips) | ms |"
    )
    for case in options.cases:
        results = run(model, case, options)
        print(row(case, results), flush=True)
        if case == "modelnet40" and not options.kinds:
            print(row("Upright-Net's 15 kinds", [r for r in results if r.kind in UPRIGHT_NET.split()]))
        if options.by_kind or case in ("shapenetpart", "scans"):
            for kind in dict.fromkeys(r.kind for r in results):
                print(row(f"{case}: {kind}", [r for r in results if r.kind == kind]), flush=True)


if __name__ == "__main__":
    main()
