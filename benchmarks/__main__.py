"""The command: runs the chosen cases, and prints Markdown."""

import argparse
import logging
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from benchmarks import evaluation, operators, pipeline, training, usage
from benchmarks.first_gpu import first_gpu, stages
from benchmarks.following import follow
from benchmarks.measure import SIZES, Measurement, Row, Setting, bandwidth, cpu_time
from rist.networks.loading import load_matcher
from vncore.training.acceleration import keep_freed_memory

TASKS: dict[str, Callable[[Setting], usage.Task]] = {
    "orient": usage.orient,
    "floor": partial(usage.orient, floor=True),
    "align": usage.align,
    "match": usage.match,
    "examples": usage.examples,
    "suggest": usage.suggest,
}
CASES: dict[str, Callable[[Setting], Row]] = {
    "neighbors": partial(operators.neighbors, width=3, k=operators.NEIGHBORS),
    "feature-neighbors": partial(operators.neighbors, width=126, k=operators.NEIGHBORS),
    "edge-conv": operators.edge_conv,
    "chamfer": operators.chamfer,
    "emd": operators.emd,
    "rist-step": training.rist_step,
    "choir-step": training.choir_step,
    "segmenter-step": training.segmenter_step,
    "rist-test": evaluation.rist_test,
    "small-rist-test": partial(evaluation.pairs_test, build=training.small_rist, cpu_shapes=48),
    "shipped-rist-test": partial(evaluation.pairs_test, build=load_matcher, cpu_shapes=16),
    "choir-test": evaluation.choir_test,
    "loading": pipeline.loading,
    "rist-fit": partial(pipeline.fit, program="rist"),
    "choir-fit": partial(pipeline.fit, program="choir"),
    **{f"{name}-api": partial(usage.api, build=build) for name, build in TASKS.items()},
    "features-api": partial(usage.api, build=usage.features),
    "import-torch": usage.import_torch,
    **{f"{name}-command": partial(usage.command, build=build) for name, build in TASKS.items()},
}
HEADER = "| case | work | time | peak MiB | literal time | literal peak MiB | speed-up | time / bandwidth floor |"


def parse(arguments: list[str] | None) -> argparse.Namespace:
    names = [*CASES, "follow"]
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description="Time our code beside the literal formulation."
    )
    parser.add_argument(
        "--cases",
        nargs="+",
        choices=names,
        default=list(CASES),
        metavar="CASE",
        help=f"{', '.join(CASES)}; and only on request, follow",
    )
    parser.add_argument("--sizes", nargs="+", choices=SIZES, help="large is ten times usual")
    parser.add_argument("--device", choices=["cpu", "cuda"], help="the GPU if there is one")
    parser.add_argument("--clouds", type=int, help="clouds in a batch or a test set, in place of each case's own")
    parser.add_argument("--steps", type=int, default=60, help="compared steps of the case `follow`")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, with OMP_NUM_THREADS=1")
    parser.add_argument(
        "--first-gpu",
        nargs="?",
        type=Path,
        const=Path("first-gpu.md"),
        metavar="REPORT",
        help="check the kernels, time the main cases and check TF32, in 8 minutes; `--device cpu` rehearses it",
    )
    options = parser.parse_args(arguments)
    options.device = options.device or ("cuda" if options.first_gpu or torch.cuda.is_available() else "cpu")
    options.sizes = options.sizes or (["usual"] if options.first_gpu else SIZES)
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no GPU")
    if options.steps < 4 or (options.clouds is not None and options.clouds < 2):
        parser.error("--steps must be at least 4, and --clouds at least 2")
    return options


def _cells(measurement: Measurement | None) -> list[str]:
    if measurement is None:
        return ["", ""]
    seconds, peak = measurement
    shown = (
        f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s" if seconds < 999 else f"{seconds:,.0f} s"
    )
    return [shown, "" if peak is None else f"{peak / 2**20:,.0f}"]


def table_line(name: str, row: Row, bytes_per_second: float) -> str:
    ratio = f"{row.baseline.seconds / row.ours.seconds:.2f}" if row.baseline else ""
    distance = f"{row.ours.seconds * bytes_per_second / row.floor_bytes:,.0f}" if row.floor_bytes else ""
    return f"| {' | '.join([name, row.work, *_cells(row.ours), *_cells(row.baseline), ratio, distance])} |"


def main(arguments: list[str] | None = None) -> int:
    options = parse(arguments)
    if options.first_gpu:
        shared = ["--device", options.device, "--steps", str(options.steps), "--sizes", *options.sizes]
        shared += ["--clouds", str(options.clouds)] if options.clouds else []
        return 0 if first_gpu(stages(shared), options.first_gpu, options.device == "cuda") else 1
    keep_freed_memory()
    device, clock = torch.device(options.device), cpu_time if options.cpu_time else time.perf_counter
    bytes_per_second = bandwidth(Setting(device, clock=clock))
    hardware = torch.cuda.get_device_name() if device.type == "cuda" else f"CPU threads: {torch.get_num_threads()}"
    print(f"{hardware}; torch {torch.__version__}; a large copy moves {bytes_per_second / 1e9:.0f} GB/s.")
    if names := [name for name in options.cases if name in CASES]:
        print(f"\n{HEADER}\n|---|---|{'---:|' * 6}")
    for name in names:
        for size in options.sizes[:1] if name == "import-torch" else options.sizes:
            torch.manual_seed(0)
            try:
                line = table_line(name, CASES[name](Setting(device, size, options.clouds, clock)), bytes_per_second)
            except torch.OutOfMemoryError:
                line = f"| {name} | {size}, out of memory |{' |' * 6}"
            print(line, flush=True)
    if "follow" not in options.cases:
        return 0
    lines, follows = follow(device, options.steps)
    print("", *lines, sep="\n")
    return 0 if follows else 1


if __name__ == "__main__":
    logging.disable(logging.INFO)
    sys.exit(main())
