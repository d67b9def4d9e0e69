"""From the paths on a command line to jobs, each with a name of its own in the output folder."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vncore.cli.job_options import expand_wildcards
from vncore.cli.jobs.messages import say
from vncore.cli.jobs.record import recorded_outputs
from vncore.errors import InputError
from vncore.io import SHAPE_SUFFIXES, find_shapes
from vncore.io.output import identity


class Job(NamedTuple):
    path: Path
    name: Path
    """Where its results go in the output folder. Unique within the run."""
    error: str | None = None
    """Why it cannot be done, where that is known beforehand: it is a sub-folder that cannot be listed."""

    @property
    def key(self) -> str:
        return self.name.as_posix()


def find_jobs(paths: Sequence[Path], output: Path | None = None, other_inputs: Sequence[Path] = ()) -> list[Job]:
    """Each file once. A folder stands for the shapes below it, apart from `other_inputs` and earlier results."""
    found: dict[object, Job] = {}
    skip = [*other_inputs, *([output] if output else [])]
    for path in expand_wildcards(paths):
        is_folder = os.path.isdir(path)  # noqa: PTH112 - unlike `Path.is_dir`, it never raises.
        for job in _jobs_in(path, skip) if is_folder else [Job(path, Path(path.name))]:
            found.setdefault(identity(job.path), job)
    return with_unique_names(list(found.values()), {})


def _jobs_in(folder: Path, skip: Sequence[Path]) -> list[Job]:
    contents = find_shapes(folder, skip)
    if folder in contents.unreadable:
        raise InputError(contents.unreadable[folder])
    for passed_over in contents.result_folders:
        say(f"note: {passed_over} holds earlier results and is left out; name it to include it")
    if tables := contents.other_tables:
        others = f" (and {len(tables) - 1:,} more such files)" if len(tables) > 1 else ""
        say(f"note: left out, as it holds no cloud: {tables[0]}{others}")
    # The tables and coloured copies of `rist match` may lie among their originals. Turned shapes count as shapes.
    paths, results = [shape.path for shape in contents.shapes], recorded_outputs(folder, "matches.json")
    errors = dict.fromkeys([path for path in paths if path not in results] or paths) | contents.unreadable
    if not errors:
        raise InputError(f"{folder}: holds no shape files ({' '.join(SHAPE_SUFFIXES)})")
    return [Job(path, path.relative_to(folder), error) for path, error in errors.items()]


def with_unique_names(jobs: list[Job], earlier: Mapping[str, str]) -> list[Job]:
    """A second `chair.obj` becomes `chair-2.obj`. An input keeps the name that `earlier`, name to input, gave it."""
    earlier_names = {identity(Path(path)): Path(name) for name, path in earlier.items()}
    kept = {}
    for job in jobs:
        name = earlier_names.get(identity(job.path))
        if name and _unnumbered(name) == _unnumbered(job.name):
            kept[job] = name
    # Names that differ only in case are one name on Windows and macOS.
    owners = {job.key.casefold(): job for job in reversed(jobs) if job not in kept}
    owners |= {name.as_posix().casefold(): job for job, name in kept.items()}
    counters: dict[str, Iterator[int]] = {}
    renamed = []
    for job in jobs:
        name, numbers = kept.get(job, job.name), counters.setdefault(job.key.casefold(), itertools.count(2))
        while owners.setdefault(name.as_posix().casefold(), job) != job:
            name = job.name.with_stem(f"{job.name.stem}-{next(numbers)}")
        renamed.append(job._replace(name=name))
    return renamed


def _unnumbered(name: Path) -> tuple[Path, str, str]:
    return name.parent, re.sub(r"(-\d+)+$", "", name.stem), name.suffix
