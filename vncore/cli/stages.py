"""Running `fit` and `test` as stages of a larger job. Each gets its own process, as multi-device training needs."""

import itertools
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from vncore.errors import InputError


def create_run_folder(root: Path, name: str) -> Path:
    """A new folder `root/NAME-DATE-TIME`. Creating it claims it, so runs that start together do not share one."""
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    root.mkdir(parents=True, exist_ok=True)
    for attempt in itertools.count(1):
        folder = root / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def _run(program: str, args: list[str], root: Path) -> Path:
    """Run one command with its run folder under `root`, and return that folder."""
    before = set(root.iterdir())
    command = [sys.executable, "-m", program, *args, f"--trainer.default_root_dir={root}"]
    # A user's own `callbacks` or `datamodules` folder must not hide ours.
    if subprocess.run(command, env={**os.environ, "PYTHONSAFEPATH": "1"}, check=False).returncode:
        raise InputError(f"`{program} {' '.join(args[:3])}` failed, as reported above")
    return (set(root.iterdir()) - before).pop()


def fit(program: str, config: str, flags: list[str], root: Path) -> Path:
    """The best checkpoint of a new training run."""
    return _run(program, ["fit", "--config", config, *flags], root) / "checkpoints" / "best.ckpt"


def score(program: str, source: list[str], flags: list[str], root: Path) -> dict[str, float]:
    """The test metrics of `--ckpt_path ...`, or of a baseline's `--config ...`."""
    return json.loads((_run(program, ["test", *source, *flags], root) / "results.json").read_text())["metrics"]
