"""Running `fit` and `test` as stages of a larger job. Each gets its own process, as multi-device training needs."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from types import FrameType

from vncore.errors import InputError, Stopped

_PROCESS_COUNTS = ("WORLD_SIZE", "SLURM_STEP_NUM_TASKS")  # as torchrun and srun set them


def run_stage(program: str, args: list[str], root: Path) -> Path:
    """Run one command with its run folder under `root`, and return that folder."""
    before = set(root.iterdir())
    command = [sys.executable, "-m", program, *args, f"--trainer.default_root_dir={root}"]
    with subprocess.Popen(command) as stage:

        def stop(number: int, frame: FrameType | None) -> None:
            stage.terminate()
            raise Stopped(number, f"what is finished lies in {root}")

        earlier = signal.signal(signal.SIGTERM, stop)
        try:
            failed = stage.wait()
        finally:
            signal.signal(signal.SIGTERM, earlier)
    if failed:
        raise InputError(f"`{program} {' '.join(args[:3])}` failed, as reported above")
    return next(path for path in set(root.iterdir()) - before if path.is_dir())


def require_one_process(command: str) -> None:
    if any(int(os.environ.get(name, 1)) > 1 for name in _PROCESS_COUNTS):
        raise InputError(f"{command} starts its own processes: run it once, with --trainer.devices for several GPUs")
