"""One run of a command: decide what is left to do, do it, and carry on past a bad file."""

import hashlib
import json
import shutil
import sys
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from importlib import metadata
from pathlib import Path
from typing import Any, Self

from vncore.cli.jobs.folder import OutputFolder, locked, write_errors
from vncore.cli.jobs.inputs import Job, find_jobs, with_unique_names
from vncore.cli.jobs.listing import rows
from vncore.cli.jobs.messages import FailureLog, say
from vncore.cli.jobs.record import SHARED, Entry, Layout
from vncore.cli.jobs.staging import Process, Stage, stage_job
from vncore.errors import InputError
from vncore.io.output import file_digest
from vncore.viz import PAGE_NAME, Report, printable
from vncore.viz.content import State

RECORDING_SHARE = 0.05
"""Rewriting the summary and the page takes longer as they grow. Results wait for each other to keep it to this share
of the time, so a small folder is updated after every shape, and one of thousands every few seconds."""


class JobRunner:
    """Enter it first, so that a mistake in the paths or a busy folder shows before any model loads.

    with JobRunner(options.shapes, options, Layout("rotations.json")) as runner:
        runner.plan({"model": "all"}, depends_on=[checkpoint])
        return runner.run(process, Report("choir orient"))
    """

    def __init__(
        self, paths: Sequence[Path], options: Namespace, layout: Layout, other_inputs: Sequence[Path] = ()
    ) -> None:
        """`options` come from `add_job_options`. `other_inputs` are neither taken for jobs nor overwritten."""
        self.jobs = find_jobs(paths, options.output, other_inputs)
        self._options, self._layout = options, layout
        self._inputs = [*(job.path for job in self.jobs), *other_inputs]

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._scratch = stack.enter_context(locked(self._options.output))
            self._folder = OutputFolder(self._options.output, self._layout, self._inputs, self._options.overwrite)
            self._stack = stack.pop_all()
        self.jobs = with_unique_names(self.jobs, self._folder.record.inputs)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def plan(
        self, summary: dict[str, Any], depends_on: Iterable[Any] = (), choices: Mapping[str, Any] | None = None
    ) -> list[Job]:
        """The jobs that are left to do. Raises `InputError`, with nothing changed, if that needs `--overwrite`.

        `summary` heads the summary file. A result is unchanged while its input, `summary`, `--columns` and
        `depends_on` are; a `Path` in that counts by its content, and anything else must be plain data. `choices`
        holds plain data by `job.key`: a result is redone, without `--overwrite`, when its choice is a new one.
        """
        dependencies = [file_digest(item) if isinstance(item, Path) else item for item in depends_on]
        settings = json.dumps([_version(), summary, self._options.columns, dependencies])
        self._summary, self._settings = summary, hashlib.sha256(settings.encode()).hexdigest()
        self._choices = choices or {}
        record = self._folder.record
        self._refuse_if_all_blocked()
        if record.inputs.keys() & record.entries.keys() and record.settings != self._settings:
            self._require_overwrite(f"{self._folder.path}: holds results made with other settings, inputs or versions")
        self._pending = [job for job in self.jobs if not self._is_done(job)]
        return self._pending

    def _require_overwrite(self, reason: str) -> None:
        if not self._options.overwrite:
            raise InputError(f"{reason}; choose another --output, or pass --overwrite")

    def _refuse_if_all_blocked(self) -> None:
        errors = []
        for job in self.jobs:
            output = job.key + self._layout.main_suffix
            try:
                self._folder.check_free(output, is_own=output in self._folder.outputs_of(job.key))
            except InputError as error:
                errors.append(error)
            except OSError:  # Such as a name that is too long, which is that job's own failure.
                return
            else:
                return
        raise errors[0]

    def _is_done(self, job: Job) -> bool:
        entry = self._folder.record.entries.get(job.key)
        if entry is None or (digest := file_digest(job.path)) is None:
            return False
        companions = {path: file_digest(job.path.parent / path) for path in entry.companions}
        if (entry.settings, entry.digest, entry.companions) != (self._settings, digest, companions):
            made_from = "other settings" if entry.settings != self._settings else f"other content than {job.path} has"
            self._require_overwrite(f"{self._folder.path / job.name}: its result was made with {made_from}")
            return False
        return self._choices.get(job.key, entry.choice) == entry.choice and self._is_intact(job.key)

    def _is_intact(self, name: str) -> bool:
        if not self._folder.record.missing.isdisjoint(self._folder.outputs_of(name)):
            return False
        edited = self._folder.edited_outputs(name)
        if self._options.overwrite:
            return not edited
        for path in edited:
            say(f"note: {path} was edited after it was written, and stays as it is; --overwrite writes it anew")
        return True

    def run(self, process: Process, report: Report, write_shared: Callable[[Path], None] | None = None) -> int:
        """Do what `plan` left, and return the exit code.

        `process` may run in forked workers or in threads: it keeps no state between jobs, and raises `InputError` for
        a bad file. `write_shared` writes the files that belong to no single job into the folder that it is given.
        """
        with write_errors(self._folder.path):
            self._begin(write_shared)
            self._folder.commit(report)
            try:
                self._work(process, report)
            except KeyboardInterrupt:
                self._finish(report)
                raise KeyboardInterrupt(f"{self._counts()}; the same command continues from here") from None
            except InputError:
                self._finish(report)
                raise
            self._finish(report)
        if any(job.key not in self._folder.record.failed for job in self.jobs):
            print(printable(f"{self._counts()}. See {self._folder.path / PAGE_NAME}", sys.stdout.encoding))
        return int(any(job.key in self._folder.record.failed for job in self.jobs))

    def _begin(self, write_shared: Callable[[Path], None] | None) -> None:
        record, inputs = self._folder.record, {job.key: str(job.path) for job in self.jobs}
        shared = record.entries.get(SHARED)
        if write_shared and not (shared and shared.settings == self._settings and self._is_intact(SHARED)):
            stage = Stage(self._scratch / "shared")
            write_shared(stage.destination(SHARED))
            Entry(SHARED, "", stage.digests(), self._summary, settings=self._settings).write(stage.entry_path, "")
            self._folder.admit(stage)
        record.save_entries()
        record.summary, record.settings = self._summary, self._settings
        record.inputs = {name: path for name, path in record.inputs.items() if name not in inputs} | inputs
        record.failed = {name: error for name, error in record.failed.items() if name not in inputs}
        record.waiting = (record.waiting - inputs.keys()) | {job.key for job in self._pending}

    def _work(self, process: Process, report: Report) -> None:
        from vncore.cli.jobs.workers import working_through  # The checks above need not wait for torch.

        jobs, options, log = self._pending, self._options, FailureLog()

        def task(number: int) -> str | None:
            job = jobs[number]
            choice = self._choices.get(job.key)
            entry = Entry(job.key, str(job.path), {}, self._summary, settings=self._settings, choice=choice)
            return stage_job(process, job, entry, self._stage(number))

        next_commit = 0.0
        with working_through(task, len(jobs), options.workers, getattr(options, "device", "cpu")) as errors:
            try:
                for number, error in enumerate(_with_progress(errors, len(jobs), report.title)):
                    self._receive(number, error, log)
                    if (start := time.monotonic()) >= next_commit and number + 1 < len(jobs):
                        self._folder.commit(report)
                        next_commit = start + (time.monotonic() - start) / RECORDING_SHARE
            finally:
                log.close()

    def _stage(self, number: int) -> Stage:
        return Stage(self._scratch / str(number))

    def _receive(self, number: int, error: str | None, log: FailureLog) -> None:
        job, record = self._pending[number], self._folder.record
        try:
            if error:
                raise InputError(error)
            entry = self._folder.admit(self._stage(number))
        except InputError as failure:
            shutil.rmtree(self._stage(number).folder, ignore_errors=True)
            record.failed[job.key] = str(failure)
            record.waiting.discard(job.key)
            log.failed(job.path, str(failure))
        else:
            log.succeeded()
            for warning in entry.values.get("warnings", []):
                say(f"warning: {warning}")

    def _finish(self, report: Report) -> None:
        self._folder.commit(report)
        self._folder.draw_picture(report)

    def _counts(self) -> str:
        names = {job.key for job in self.jobs}
        states = Counter(row.state for row in rows(self._folder.record) if row.name in names)
        text = f"{states[State.DONE] + states[State.DOUBTFUL]:,} of {len(names):,} done"
        if unchanged := len(self.jobs) - len(self._pending):
            text += f" ({unchanged:,} unchanged)"
        text += f", {states[State.DOUBTFUL]:,} doubtful"
        return text + (f", {states[State.FAILED]:,} failed" if states[State.FAILED] else "")


def _version() -> str | None:
    try:
        return metadata.version("rist-choir")
    except metadata.PackageNotFoundError:  # Run from a checkout.
        return None


def _with_progress(outcomes: Iterator[str | None], count: int, title: str) -> Iterable[str | None]:
    if count < 2 or not sys.stderr.isatty():
        return outcomes
    from rich.console import Console
    from rich.progress import track

    return track(outcomes, title, total=count, console=Console(stderr=True), transient=True)
