"""Run a command over many files: find them, name their results, and carry on past a bad one."""

import itertools
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.progress import track

from vncore.errors import InputError
from vncore.io import SHAPE_SUFFIXES
from vncore.io.output import OutputFolder, identity, write_json
from vncore.viz import MAX_CARDS, PAGE_NAME, PICTURE_NAME, Card, Report, printable, write_report


class Job(NamedTuple):
    path: Path
    name: Path
    """Where its results go in the output folder. Unique within the batch."""


def _shapes_in(folder: Path, output: Path) -> Iterator[Path]:
    output_inside = output.resolve() != folder.resolve() and output.resolve().is_relative_to(folder.resolve())
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        is_result = output_inside and path.resolve().is_relative_to(output.resolve())
        if path.suffix.lower() in SHAPE_SUFFIXES and not (is_hidden or is_result or path.is_dir()):
            yield path


def find_jobs(paths: Sequence[Path], output: Path, other_inputs: Sequence[Path] = ()) -> list[Job]:
    """Each file once. A folder stands for the shapes below it, apart from `other_inputs` and earlier results."""
    found: dict[object, Job] = {}
    excluded = set(map(identity, other_inputs))
    for path in paths:
        if not path.is_dir():
            found.setdefault(identity(path), Job(path, Path(path.name)))
            continue
        files = [file for file in _shapes_in(path, output) if identity(file) not in excluded]
        if not files:
            raise InputError(f"{path}: holds no shape files ({' '.join(SHAPE_SUFFIXES)})")
        for file in files:
            found.setdefault(identity(file), Job(file, file.relative_to(path)))
    return _with_unique_names(list(found.values()))


def _with_unique_names(jobs: list[Job]) -> list[Job]:
    def key(name: Path) -> str:
        return str(name).casefold()

    owners = {key(job.name): job for job in reversed(jobs)}
    counters: dict[str, Iterator[int]] = {}
    renamed = []
    for job in jobs:
        name, numbers = job.name, counters.setdefault(key(job.name), itertools.count(2))
        while owners.setdefault(key(name), job) != job:
            name = job.name.with_stem(f"{job.name.stem}-{next(numbers)}")
        renamed.append(Job(job.path, name))
    return renamed


class Batch:
    """Checks the inputs and the output folder when it is made, so that a mistake shows before any model loads."""

    def __init__(
        self, paths: Sequence[Path], options: Namespace, summary_name: str, other_inputs: Sequence[Path] = ()
    ) -> None:
        self.jobs = find_jobs(paths, options.output, other_inputs)
        inputs = [*(job.path for job in self.jobs), *other_inputs]
        self.output = OutputFolder(options.output, inputs, options.overwrite)
        self._summary_name = summary_name
        for name in (summary_name, PAGE_NAME, PICTURE_NAME):
            self.output.check_free(name)

    def run(
        self,
        process: Callable[[Job, Path], tuple[dict, Card]],
        summary: dict,
        report: Report,
        finish: Callable[[Path], None] | None = None,
    ) -> int:
        """`process` writes one job's files into a folder, and returns its summary and picture.

        `finish` writes what belongs to no single job. The result is the exit code.
        """
        done: list[dict] = []
        failed: list[dict] = []
        console = Console(stderr=True)
        try:
            for job in track(self.jobs, report.title, console=console, transient=True, disable=not console.is_terminal):
                try:
                    with self.output.staging(job.name.parent) as folder:
                        result, card = process(job, folder)
                        files = sorted((job.name.parent / file.name).as_posix() for file in folder.iterdir())
                except (InputError, MemoryError) as error:
                    message = str(error) if isinstance(error, InputError) else f"{job.path}: ran out of memory"
                    failed.append({"input": str(job.path), "error": message})
                    print(f"error: {printable(message)}", file=sys.stderr)
                    continue
                done.append({"input": str(job.path), "outputs": files, **result})
                if len(done) <= MAX_CARDS:
                    report.cards.append(card)
        finally:  # After an interrupt too, the files that were written must have their record.
            if done:
                report.notes += [f"Failed: {failure['error']}" for failure in failed]
                if len(done) > MAX_CARDS:
                    report.notes.append(f"Only the first {MAX_CARDS} shapes are shown.")
                with self.output.staging() as folder:
                    write_json(folder / self._summary_name, {**summary, "shapes": done, "failed": failed})
                    write_report(folder, report)
                    if finish:
                        finish(folder)
        if done:
            print(printable(f"{len(done)} of {len(self.jobs)} done. See {self.output.path / PAGE_NAME}"))
        return 1 if failed else 0
