"""What earlier runs wrote into an output folder, kept in a hidden sub-folder of it.

Each result has a file there that names its outputs, and that is in place before they are. So whatever a killed run
leaves is known as its own. Nothing in the record depends on the time or on the order in which work was finished.
"""

import hashlib
import json
import os
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from vncore.errors import InputError
from vncore.io.atomic import writing_atomically

RECORD_FOLDER = ".rist-choir"
FORMAT = 1
SHARED = ""
"""The name of the entry for the files that belong to no single shape."""


class Layout(NamedTuple):
    """The names that a command writes."""

    summary: str
    main_suffix: str = ""
    """Every job writes a file with its own name and this ending."""
    shared: tuple[str, ...] = ()
    """What version 0.1 wrote without listing it in the summary."""


@dataclass
class Entry:
    """One result."""

    name: str
    input: str
    outputs: dict[str, str | None]
    """By path in the output folder: the digest that it was written with. Version 0.1 recorded none."""
    summary: dict[str, Any]
    """The run's own keys in the summary file, such as the model."""
    values: dict[str, Any] = field(default_factory=dict)
    """The shape's keys in the summary file."""
    settings: str | None = None
    """The digest of all that the results of its run depend on, but for their own inputs."""
    digest: str | None = None
    companions: dict[str, str | None] = field(default_factory=dict)
    """The digests of further files that were read with the input, by their path from its folder."""
    choice: Any = None
    card: dict[str, Any] = field(default_factory=dict)

    def write(self, path: Path, drawing: str) -> None:
        """The drawing has a line of its own, so that it is read only when a page shows it."""
        content = {item.name: getattr(self, item.name) for item in fields(self)}
        path.write_text(f"{json.dumps(content)}\n{drawing}", encoding="ascii")

    @classmethod
    def read(cls, path: Path) -> Self:
        with path.open(encoding="ascii") as file:
            return cls(**json.loads(file.readline()))

    @staticmethod
    def read_drawing(path: Path) -> str:
        return path.read_text(encoding="ascii").partition("\n")[2]

    @cached_property
    def values_text(self) -> str:
        """`values` as JSON. The summary is written again and again, and its numbers are the slow part."""
        return json.dumps(self.values)


class Record:
    def __init__(self, output: Path, layout: Layout) -> None:
        self._output, self._folder = output, output / RECORD_FOLDER / Path(layout.summary).stem
        self.run_path = self._folder / "run.json"
        self.summary: dict[str, Any] = {}
        self.settings: str | None = None
        self.inputs: dict[str, str] = {}
        """By name, in the summary's order: every file that is done, failed or not reached."""
        self.waiting: set[str] = set()
        self.failed: dict[str, str] = {}
        self.entries: dict[str, Entry] = {}
        self.missing: set[str] = set()
        """Outputs that an entry names and that are gone."""
        self.exists = self._read() if self.run_path.is_file() else self._read_summary(layout)
        self._drop_what_is_gone()

    def _read(self) -> bool:
        try:
            run = json.loads(self.run_path.read_text(encoding="ascii"))
            if run["format"] > FORMAT:
                raise InputError(f"{self._output}: was written by a newer rist-choir; choose another --output")
            self.summary, self.settings, self.inputs = run["summary"], run["settings"], run["inputs"]
            self.waiting, self.failed = set(run["waiting"]), run["failed"]
            self.entries = {entry.name: entry for entry in map(Entry.read, self._folder.glob("shape-*"))}
        except InputError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self._folder}: the record is damaged; delete it, and pass --overwrite") from error
        return True

    def _read_summary(self, layout: Layout) -> bool:
        """Version 0.1 left only the summary, and so does a copy without hidden files."""
        entries, suffix = {}, layout.main_suffix
        try:
            summary = json.loads((self._output / layout.summary).read_text(encoding="utf-8"))
            shapes, _ = summary.pop("shapes"), summary.pop("failed")
            summary.pop("not_reached", None)
            for values in shapes:
                outputs, path = values.pop("outputs"), values.pop("input")
                name = min((output for output in outputs if output.endswith(suffix)), key=len).removesuffix(suffix)
                entries[name] = Entry(name, path, dict.fromkeys(outputs), summary, values)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return False
        self.summary, self.inputs = summary, {name: entry.input for name, entry in entries.items()}
        self.entries = entries | {SHARED: Entry(SHARED, "", dict.fromkeys(layout.shared), summary)}
        return True

    def _drop_what_is_gone(self) -> None:
        for name, entry in list(self.entries.items()):
            entry.outputs = {output: digest for output, digest in entry.outputs.items() if _stays_inside(output)}
            self.missing |= {output for output in entry.outputs if not os.path.lexists(self._output / output)}
            if self.missing.issuperset(entry.outputs):
                del self.entries[name]
        for name, path in list(self.inputs.items()):
            is_open = name in self.waiting or name in self.failed
            if is_open and os.path.lexists(path):
                continue
            self.waiting.discard(name)
            self.failed.pop(name, None)
            if name not in self.entries:
                del self.inputs[name]
            elif is_open:
                self.inputs[name] = self.entries[name].input
        for name in sorted(self.entries.keys() - self.inputs.keys() - {SHARED}):
            self.inputs[name] = self.entries[name].input

    def entry_path(self, name: str) -> Path:
        return self._folder / f"shape-{hashlib.sha256(os.fsencode(name)).hexdigest()[:32]}"

    def save_entries(self) -> None:
        """Make the hidden folder hold `entries`, and no others."""
        paths = {self.entry_path(name): entry for name, entry in self.entries.items()}
        saved = set(self._folder.glob("shape-*"))
        for path in saved - paths.keys():
            path.unlink()
        for path in paths.keys() - saved:
            with writing_atomically(path) as scratch:
                paths[path].write(scratch, "")

    def run_text(self) -> str:
        run = {"format": FORMAT, "summary": self.summary, "settings": self.settings, "inputs": self.inputs}
        return json.dumps(run | {"waiting": sorted(self.waiting), "failed": dict(sorted(self.failed.items()))})


def recorded_outputs(folder: Path, summary_name: str) -> set[Path]:
    entries = Record(folder, Layout(summary_name)).entries.values()
    return {folder / output for entry in entries for output in entry.outputs}


def _stays_inside(output: str) -> bool:
    """A summary can be edited or come from elsewhere, and must not make a run delete files beyond its folder."""
    return not Path(output).anchor and ".." not in Path(output).parts
