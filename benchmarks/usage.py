"""What users call, from Python and from the shell. A size counts points for one shape, and shapes for a collection."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from vncore.datamodules.sources.generated import generate_shape

import choir
import rist
from benchmarks.measure import ROOT, Measurement, Row, Setting, memory_status
from vncore.rotations import random_rotations

_USUAL_SHAPES = 10
_EXAMPLES = 5
_SUGGESTIONS = 2
_POLL_SECONDS = 0.01


class Task(NamedTuple):
    work: str
    prepare: Callable[[], Callable[[], object]]
    """Loads the model, and gives the call to time."""
    arguments: list[str]
    """The same as a command, in a folder that holds `files`."""
    files: dict[str, np.ndarray]


def _chairs(count: int, points: int, name: str = "target") -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Clouds in random poses, and their part labels."""
    shapes = [generate_shape("chair", f"{name}-{number}", points) for number in range(count)]
    turns = random_rotations(count, torch.Generator().manual_seed(count), torch.float64).numpy()
    clouds = [shape.points @ turn for shape, turn in zip(shapes, turns, strict=True)]
    return clouds, [np.asarray(shape.parts) for shape in shapes]


def _collection(setting: Setting) -> list[np.ndarray]:
    count = setting.clouds or setting.by_size(3, _USUAL_SHAPES, 10 * _USUAL_SHAPES)
    return _chairs(count, Setting(setting.device).points())[0]


def _numbered(pattern: str, arrays: list[np.ndarray]) -> dict[str, np.ndarray]:
    return {pattern.format(number): values for number, values in enumerate(arrays)}


def _on_a_floor(points: int) -> np.ndarray:
    """Half of the points are a chair, and half a floor that reaches its own height out from it."""
    chair = generate_shape("chair", "target", points // 2).points
    floor = np.random.default_rng(0).uniform(-1, 1, chair.shape) * np.ptp(chair[:, 1]) + chair.mean(0)
    floor[:, 1] = chair[:, 1].min()
    return np.concatenate([chair, floor])


def orient(setting: Setting, floor: bool = False) -> Task:
    cloud = _on_a_floor(setting.points()) if floor else _chairs(1, setting.points())[0][0]
    return Task(
        f"{len(cloud):,} points",
        lambda: partial(choir.load(None, setting.device).orient, cloud),
        ["choir", "orient", "shape.xyz", "--output=out", f"--device={setting.device}"],
        {"shape.xyz": cloud},
    )


def align(setting: Setting) -> Task:
    clouds = _collection(setting)
    return Task(
        f"{len(clouds)} shapes",
        lambda: partial(choir.align, clouds, progress=False),
        ["choir", "align", "shapes", "--output=out"],
        _numbered("shapes/{}.xyz", clouds),
    )


def match(setting: Setting) -> Task:
    source, target = _chairs(2, setting.points())[0]
    return Task(
        f"{len(target):,} points",
        lambda: partial(rist.load(None, setting.device).match, source, target),
        ["rist", "match", "source.xyz", "target.xyz", "--output=out", f"--device={setting.device}"],
        {"source.xyz": source, "target.xyz": target},
    )


def examples(setting: Setting) -> Task:
    targets = _collection(setting)
    sources, labels = _chairs(_EXAMPLES, len(targets[0]), "example")

    def label_all(model: rist.MatchModel) -> list[object]:
        return list(map(model.examples(sources, labels).transfer, targets))

    return Task(
        f"{len(targets)} shapes from {_EXAMPLES} examples",
        lambda: partial(label_all, rist.load(None, setting.device)),
        ["rist", "match", "examples", "shapes", "--output=out", f"--device={setting.device}"],
        _numbered("shapes/{}.xyz", targets)
        | _numbered("examples/{}.xyz", sources)
        | _numbered("examples/{}.seg", labels),
    )


def suggest(setting: Setting) -> Task:
    clouds = _collection(setting)
    return Task(
        f"{len(clouds)} shapes",
        lambda: partial(rist.load(None, setting.device).suggest, clouds, _SUGGESTIONS),
        ["rist", "suggest", "shapes", f"--count={_SUGGESTIONS}", f"--device={setting.device}"],
        _numbered("shapes/{}.xyz", clouds),
    )


def features(setting: Setting) -> Task:
    """There is no such command."""
    (cloud,), _ = _chairs(1, setting.points())
    return Task(f"{len(cloud):,} points", lambda: partial(rist.load(None, setting.device).features, cloud), [], {})


def api(setting: Setting, build: Callable[[Setting], Task]) -> Row:
    task = build(setting)
    return Row(task.work, setting.measure(task.prepare()))


def command(setting: Setting, build: Callable[[Setting], Task]) -> Row:
    task = build(setting)
    with tempfile.TemporaryDirectory() as folder:
        for name, values in task.files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            np.savetxt(Path(folder, name), values, "%.7g")
        return Row(task.work, _process(setting, ["-m", *task.arguments], folder))


def import_torch(setting: Setting) -> Row:
    """What every command has to wait for."""
    return Row('`python -c "import torch"`', _process(setting, ["-c", "import torch"]))


def _process(setting: Setting, arguments: list[str], folder: str | None = None) -> Measurement:
    """One run of Python on this checkout, from its start to its end."""
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    start, peak = setting.clock(), None
    with subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, env=environment, stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            peak = memory_status("VmHWM", process.pid) or peak
            time.sleep(_POLL_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Measurement(setting.clock() - start, peak)
