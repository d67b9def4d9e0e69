"""The output folder: who may write which file, and the order of steps that keeps its record true."""

import itertools
import os
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from vncore.cli.jobs.listing import rows, summary_text
from vncore.cli.jobs.messages import say
from vncore.cli.jobs.record import RECORD_FOLDER, Entry, Layout, Record
from vncore.cli.jobs.staging import Stage
from vncore.errors import InputError
from vncore.io.atomic import writing_atomically
from vncore.io.folders import RESULT_RECORDS
from vncore.io.output import file_digest, identity
from vncore.viz import PAGE_NAME, PICTURE_NAME, Report, write_page, write_picture

LOCK_WAIT = 0.3
"""Seconds, for the workers of a run that was just killed to end."""


@contextmanager
def write_errors(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{output}: cannot write the results: {error.strerror or error}") from error


@contextmanager
def locked(output: Path) -> Iterator[Path]:
    """Hold the folder against other runs, and yield an empty scratch folder. A run that wrote nothing leaves none."""
    if output.exists() and not output.is_dir():
        raise InputError(f"{output}: is a file; --output takes a folder")
    hidden = output / RECORD_FOLDER
    created = [folder for folder in (hidden, *hidden.parents) if not folder.exists()]
    lock, scratch = FileLock(hidden / "lock", timeout=LOCK_WAIT), hidden / "scratch"
    with write_errors(output):
        hidden.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"{output}: another run is writing there; wait for it, or choose another --output"
            ) from None
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):
            if [path.name for path in hidden.iterdir()] == ["lock"]:
                (hidden / "lock").unlink()
                for folder in created:
                    folder.rmdir()
        lock.release()


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received = []
    previous = signal.signal(signal.SIGINT, lambda number, frame: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if received:
        signal.raise_signal(signal.SIGINT)


class OutputFolder:
    """To be used while the folder is `locked`."""

    def __init__(self, path: Path, layout: Layout, inputs: Iterable[Path], overwrite: bool) -> None:
        self.path, self._layout = path, layout
        self.record = Record(path, layout)
        self._inputs = set(map(identity, inputs))
        self._staged: list[tuple[Entry, Stage]] = []
        self._claimed: set[str] = set()
        self._check_reports(overwrite)

    def _check_reports(self, overwrite: bool) -> None:
        others = (Record(self.path, Layout(name)) for name in RESULT_RECORDS if name != self._layout.summary)
        is_shared = not self.record.exists and any(other.exists for other in others)
        if is_shared and not overwrite:
            raise InputError(
                f"{self.path}: holds another command's report; choose another --output, or pass --overwrite"
            )
        self.check_free(self._layout.summary, is_own=self.record.exists)
        for name in (PAGE_NAME, PICTURE_NAME):
            self.check_free(name, is_own=self.record.exists or is_shared)

    def check_free(self, output: str, is_own: bool) -> None:
        destination = self.path / output
        if identity(destination) in self._inputs:
            raise InputError(f"{destination}: is an input, and is never overwritten; choose another --output")
        if destination.is_dir():
            raise InputError(f"{destination}: is a folder; choose another --output")
        if not is_own and os.path.lexists(destination):
            raise InputError(
                f"{destination}: is not recorded as an earlier run's result for this file, and is never overwritten; "
                "choose another --output"
            )

    def outputs_of(self, name: str) -> dict[str, str | None]:
        return self.record.entries[name].outputs if name in self.record.entries else {}

    def edited_outputs(self, name: str) -> list[Path]:
        """The files of a result that are no longer as they were written."""
        recorded = {self.path / output: digest for output, digest in self.outputs_of(name).items() if digest}
        return [path for path, digest in recorded.items() if os.path.lexists(path) and file_digest(path) != digest]

    def admit(self, stage: Stage) -> Entry:
        """Accept a finished result for the next `commit`, or raise `InputError` if a file is in its way."""
        entry = Entry.read(stage.entry_path)
        earlier = self.outputs_of(entry.name)
        try:
            for output in [*entry.outputs, *earlier]:
                if output.casefold() in self._claimed:
                    raise InputError(f"{self.path / output}: belongs to another file's result too; rename one of them")
                self.check_free(output, is_own=output in earlier)
            for folder in {(self.path / output).parent for output in entry.outputs}:
                folder.mkdir(parents=True, exist_ok=True)
                if not os.access(folder, os.W_OK):
                    raise InputError(f"{folder}: cannot write the results: Permission denied")
        except OSError as error:
            raise InputError(f"{error.filename}: cannot write the results: {error.strerror}") from error
        self._claimed |= {output.casefold() for output in entry.outputs}
        self._staged.append((entry, stage))
        return entry

    def commit(self, report: Report) -> None:
        """Move the admitted results into place, and bring the summary and the page up to date.

        An entry leaves the summary before its files go. A new summary is written before its files arrive, and takes
        its place right after them. So it never describes a file that is not there, and a full disk changes nothing.
        """
        with _interrupts_deferred():
            staged, self._staged, record = self._staged, [], self.record
            self._remove([entry.name for entry, _ in staged if entry.name in record.entries], report)
            for entry, _ in staged:
                record.entries[entry.name] = entry
                record.waiting.discard(entry.name)
                record.missing -= entry.outputs.keys()
            with self._publishing(report, {entry.name: stage.entry_path for entry, stage in staged}):
                for entry, stage in staged:
                    stage.entry_path.replace(record.entry_path(entry.name))
                    for output in entry.outputs:
                        (stage.files / output).replace(self.path / output)
            for _, stage in staged:
                shutil.rmtree(stage.folder)

    def _remove(self, names: list[str], report: Report) -> None:
        if not names:
            return
        edited = [path for name in names for path in self.edited_outputs(name)]
        outputs = [output for name in names for output in self.record.entries.pop(name).outputs]
        with self._publishing(report, {}):
            pass
        for path in edited:
            endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
            backups = (path.with_name(f"{path.name}.edited{ending}") for ending in endings)
            backup = path.rename(next(backup for backup in backups if not os.path.lexists(backup)))
            say(f"note: {path} was edited after it was written, and is kept as {backup.name}")
        for output in outputs:
            (self.path / output).unlink(missing_ok=True)

    @contextmanager
    def _publishing(self, report: Report, staged_entries: dict[str, Path]) -> Iterator[None]:
        """Write the record, the summary and the page before the block, and put them in place after it."""
        record = self.record

        def drawing(name: str) -> str:
            return Entry.read_drawing(staged_entries.get(name) or record.entry_path(name))

        with ExitStack() as stack:
            # They take their places in the reverse of this order.
            paths = (self.path / PAGE_NAME, self.path / self._layout.summary, record.run_path)
            page, summary, run = (stack.enter_context(writing_atomically(path)) for path in paths)
            run.write_text(record.run_text(), encoding="ascii")
            summary.write_text(summary_text(record), encoding="ascii")
            write_page(page, report, rows(record), drawing)
            (self.path / PICTURE_NAME).unlink(missing_ok=True)  # Too slow to keep up to date; drawn at the end.
            yield

    def draw_picture(self, report: Report) -> None:
        record = self.record
        with writing_atomically(self.path / PICTURE_NAME) as picture:
            write_picture(picture, report, rows(record), lambda name: Entry.read_drawing(record.entry_path(name)))
