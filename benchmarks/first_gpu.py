"""What to run first on a machine with a GPU. Each stage has its own process, so a crash or a hang costs only it."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import ROOT
from vncore.io.atomic import writing_atomically

AUTHORS = (
    "The authors' RIST code takes 360 ms and 44.7 GiB for a step, and matches 70 pairs a second, on an H200. "
    "Ten times that step in a tenth of the memory is 36 ms and 4,577 MiB. "
    "A hundred times their matching is 7,000 pairs a second."
)
_ERROR_LINES = 30


class Stage(NamedTuple):
    title: str
    arguments: list[str]
    """For Python."""
    seconds: float
    """Time that earlier stages leave unused is added to it."""


def stages(options: list[str]) -> list[Stage]:
    """They take 8 minutes at most. `options` go to each benchmark."""

    def case(name: str) -> list[str]:
        return ["-m", "benchmarks", "--cases", name, *options]

    checks = ["-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/vncore/ops/kernels/checks.py"]
    return [
        Stage("The kernels against the oracle", checks, 90),
        Stage("The RIST step", case("rist-step"), 130),
        Stage("The RIST test", case("rist-test"), 60),
        Stage("The CHOIR step", case("choir-step"), 90),
        Stage("Whether TF32 training follows float32", case("follow"), 100),
    ]


def _run(stage: Stage, seconds: float, environment: dict[str, str]) -> tuple[str, str]:
    """The verdict, and what the stage printed."""
    command = [sys.executable, *stage.arguments]
    try:
        run = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=seconds)
    except subprocess.TimeoutExpired as stopped:
        return "OUT OF TIME", (stopped.stdout or b"").decode()
    if run.returncode == 0:
        return "passed", run.stdout
    return "FAILED", "\n".join([run.stdout, "```", *run.stderr.splitlines()[-_ERROR_LINES:], "```"])


def first_gpu(plan: list[Stage], report: Path, on_gpu: bool) -> bool:
    """Whether every stage passed. `report` is written anew after each one. Without a GPU, Triton interprets."""
    sections, passed, deadline = ["# First run on a GPU" if on_gpu else "# A rehearsal on the CPU", AUTHORS], True, 0.0
    start = time.monotonic()
    for stage in plan:
        deadline += stage.seconds
        began = time.monotonic() - start
        interpreted = not on_gpu and "pytest" in stage.arguments
        verdict, output = _run(stage, deadline - began, os.environ | {"TRITON_INTERPRET": str(int(interpreted))})
        passed &= verdict == "passed"
        heading = f"{stage.title}: {verdict} ({time.monotonic() - start - began:.0f} s)"
        print(heading, flush=True)
        sections += [f"## {heading}", output.strip()]
        with writing_atomically(report) as scratch:
            scratch.write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    print(f"Report: {report}")
    return passed
