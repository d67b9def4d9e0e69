"""One job's work, done in a scratch folder of its own so that a failure leaves nothing among the results."""

import errno
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from vncore.cli.jobs.inputs import Job
from vncore.cli.jobs.record import Entry
from vncore.errors import InputError
from vncore.io.output import file_digest
from vncore.viz.content import Card

FATAL_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
"""They would hit every further file too."""


class Result(NamedTuple):
    """What a command returns for one job, beside the files that it wrote."""

    values: dict[str, Any]
    """Its keys in the summary file, as plain data. The runner adds `input`, `outputs`, `doubtful` and `warnings`."""
    card: Card
    warnings: Sequence[str] = ()
    companions: Sequence[Path] = ()
    """Further files that were read for this job alone, such as textures. A change in one outdates the result."""


Process = Callable[[Job, Path], Result]
"""Writes a job's files into an empty folder, whose content then moves to `job.name.parent` in the output."""


class Stage(NamedTuple):
    folder: Path

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def entry_path(self) -> Path:
        return self.folder / "entry"

    def destination(self, name: str) -> Path:
        """The folder to write into for the result `name`."""
        folder = self.files / Path(name).parent
        folder.mkdir(parents=True)
        return folder

    def digests(self) -> dict[str, str | None]:
        files = sorted(path for path in self.files.rglob("*") if path.is_file())
        return {path.relative_to(self.files).as_posix(): file_digest(path) for path in files}


def stage_job(process: Process, job: Job, entry: Entry, stage: Stage) -> str | None:
    """Do the job, and complete `entry` in the stage. Returns why it failed, if it did."""
    if job.error:
        return job.error
    try:
        modified = _modified(job.path)
        result = process(job, stage.destination(job.key))
        # Hashed only now, so that a file beyond the limits is refused without being read.
        entry.digest = file_digest(job.path)
        if _modified(job.path) != modified:
            raise InputError(f"{job.path}: changed while it was being read")
        entry.companions = {os.path.relpath(path, job.path.parent): file_digest(path) for path in result.companions}
        entry.outputs, entry.card = stage.digests(), result.card.as_data()
        entry.values = result.values | {"doubtful": entry.card["doubtful"]}
        if result.warnings:
            entry.values["warnings"] = list(result.warnings)
        entry.write(stage.entry_path, result.card.drawing.as_text())
    except InputError as error:
        return str(error)
    except MemoryError:
        return f"{job.path}: ran out of memory"
    except OSError as error:
        if error.errno in FATAL_ERRORS:
            raise
        return f"{job.path}: cannot write its results: {error.strerror or error}"
    except Exception as error:  # One odd file, or a user's own network, must not end a run of thousands.
        return f"{job.path}: {type(error).__name__}: {next(iter(str(error).splitlines()), '')}"
    return None


def _modified(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_mtime_ns
    return None
