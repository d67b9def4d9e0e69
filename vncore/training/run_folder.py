"""A run's folder: making a new one, and finding the one that a checkpoint or a requeued job belongs to."""

import hashlib
import itertools
import os
import time
from pathlib import Path

from vncore.io.atomic import writing_atomically

BEST, LAST, CONFIG = Path("checkpoints/best.ckpt"), Path("checkpoints/last.ckpt"), "config.yaml"
_JOB_FILE = "slurm_job"


def create_run_folder(root: Path, name: str) -> Path:
    """A new folder `root/NAME-DATE-TIME`. Creating it claims it, so runs that start together do not share one."""
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    for attempt in itertools.count(1):
        folder = root / (stem if attempt == 1 else f"{stem}-{attempt}")
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def run_folder_of(checkpoint: Path) -> Path | None:
    """The run that a checkpoint still lies in."""
    folder = checkpoint.resolve().parent
    return folder.parent if folder.name == LAST.parent.name and (folder.parent / CONFIG).is_file() else None


def mark_slurm_job(folder: Path, args: list[str]) -> None:
    """Note which command of which SLURM job trains here."""
    if "SLURM_JOB_ID" in os.environ:
        with writing_atomically(folder / _JOB_FILE) as scratch:
            scratch.write_text(_job(args))


def requeued_checkpoint(root: Path, args: list[str]) -> Path | None:
    """Where this command got to before SLURM restarted its job. Other jobs' runs are never taken."""
    if os.environ.get("SLURM_RESTART_COUNT", "0") == "0" or "SLURM_JOB_ID" not in os.environ:
        return None
    own = (file.parent / LAST for file in root.glob(f"*/{_JOB_FILE}") if file.read_text() == _job(args))
    return max(filter(Path.is_file, own), key=os.path.getmtime, default=None)


def _job(args: list[str]) -> str:
    return f"{os.environ['SLURM_JOB_ID']} {hashlib.sha256(repr(args).encode()).hexdigest()}\n"
