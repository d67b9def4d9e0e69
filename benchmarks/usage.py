"""The shipped models, from Python and from the shell."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import choir
import rist
from benchmarks.measure import Measurement, Row, Setting, Skipped, memory_status
from datamodules.sources.generated import generate_shape
from vncore.store.checkpoints import DEFAULT_MODEL, shipped_models


def _inputs(setting: Setting, program: str) -> list[np.ndarray]:
    if DEFAULT_MODEL not in shipped_models(program):
        raise Skipped(f"`{program}.load()` has no shipped model")
    return [generate_shape("airplane", name, setting.points()).points for name in ("a", "b")[: 1 + (program == "rist")]]


def api(setting: Setting, program: str) -> Row:
    clouds = _inputs(setting, program)
    call: Any = rist.load(None, setting.device).match if program == "rist" else choir.load(None, setting.device).orient
    return Row(f"{setting.points():,} points, model loaded", setting.measure(lambda: call(*clouds)))


def command(setting: Setting, program: str, action: str) -> Row:
    """One run, by the wall clock."""
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for number, points in enumerate(_inputs(setting, program)):
            files.append(Path(folder, f"{number}.xyz"))
            np.savetxt(files[-1], points)
        options = ["--output", str(Path(folder, "out")), "--device", str(setting.device)]
        arguments = [sys.executable, "-m", program, action, *map(str, files), *options]
        start, peak = time.perf_counter(), None
        with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = memory_status("VmHWM", process.pid) or peak
                time.sleep(0.01)
        seconds = time.perf_counter() - start
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return Row(f"{setting.points():,} points, from process start", Measurement(seconds, peak))
