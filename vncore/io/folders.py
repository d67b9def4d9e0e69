"""Which files below a folder are shapes, and which label and keypoint files belong to each."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vncore.errors import InputError
from vncore.io.reading import SHAPE_SUFFIXES
from vncore.io.side_files import is_side_file

RESULT_RECORDS = ("rotations.json", "matches.json", ".rist-choir")
"""A folder that holds one of these is a command's output."""
SPLIT_NAMES = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
ANNOTATION_SUFFIXES = (".txt", ".csv", ".tsv", ".npy", ".npz", ".seg")

_NOT_DATA = re.compile(r"[.~]|__MACOSX$|__pycache__$|(readme|licen[cs]e|copying)([-_. ].*)?\.(txt|csv)$", re.IGNORECASE)
_COMPANION = re.compile(r"(?P<stem>.+)(?P<mark>[-_. ])(?P<role>label|keypoint|landmark)s?\.\w+", re.IGNORECASE)


class FoundShape(NamedTuple):
    path: Path
    labels: Path | None = None
    keypoints: Path | None = None


@dataclass
class FolderContents:
    shapes: list[FoundShape] = field(default_factory=list)
    """Sorted by path. Paths start with the folder as given, and keep the names of links."""
    unreadable: dict[Path, str] = field(default_factory=dict)
    """Sub-folders that could not be listed, each with a one-line message that names it."""
    unpaired: dict[Path, str] = field(default_factory=dict)
    """Label and keypoint files that have no shape or have a rival, each with a one-line message that names it."""
    result_folders: list[Path] = field(default_factory=list)
    """Sub-folders that were passed over because a command wrote them. Training runs are passed over too."""
    other_tables: list[Path] = field(default_factory=list)
    """Files that have a shape's extension, but hold something else."""

    def complete(self) -> list[FoundShape]:
        """The shapes, for a caller that needs all of them and all their labels. Otherwise raises `InputError`."""
        for message in (*self.unreadable.values(), *self.unpaired.values()):
            raise InputError(message)
        return self.shapes


def find_shapes(root: Path, skip: Iterable[Path] = ()) -> FolderContents:
    """The shapes at any depth below `root`, apart from the files and sub-folders in `skip`.

    Links are followed, and a folder that two paths lead to is listed once, by preference under its real path.
    `root` itself may be a command's output.
    """
    contents, seen = FolderContents(), {path.resolve() for path in skip} - {root.resolve()}
    folders, links = [root], list[Path]()
    while folders or links:
        folder = folders.pop() if folders else links.pop(0)
        # A link up the tree would bring in everything that lies beside `root`.
        if (real := folder.resolve()) in seen or real in root.resolve().parents:
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            contents.unreadable[folder] = f"{folder}: cannot be read: {error.strerror}"
            continue
        names = {entry.name for entry in entries}
        if folder != root and (_is_run(names) or not names.isdisjoint(RESULT_RECORDS)):
            contents.result_folders += [] if _is_run(names) else [folder]
            continue
        files = []
        for entry in entries:
            path = folder / entry.name
            if _NOT_DATA.match(entry.name):
                continue
            if os.path.isdir(entry):  # noqa: PTH112 - unlike `Path.is_dir`, it never raises.
                (links if entry.is_symlink() else folders).append(path)
            elif Path(os.path.realpath(entry) if entry.is_symlink() else real / entry.name) not in seen:
                files.append(path)
        _add_files(contents, files)
    contents.shapes.sort(key=lambda shape: shape.path)
    return contents


def is_split_list(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and path.stem.lower() in SPLIT_NAMES


def _is_run(names: set[str]) -> bool:
    return "config.yaml" in names and not names.isdisjoint({"checkpoints", "metrics.csv", "results.json"})


def _companion(path: Path) -> tuple[str, str] | None:
    """The shape's name and the role, for `a.labels.txt`, `a.ply.labels.csv`, `a_keypoints.csv` or `a.seg`."""
    suffix, match = path.suffix.lower(), _COMPANION.fullmatch(path.name)
    if match and (suffix in ANNOTATION_SUFFIXES or (match["mark"] == "." and suffix in SHAPE_SUFFIXES)):
        return match["stem"], "labels" if match["role"].lower() == "label" else "keypoints"
    return (path.stem, "labels") if suffix == ".seg" else None


def _could_be_shape(path: Path, name: str) -> bool:
    """`scan_with_labels.txt` may hold the points too, while `a.labels.txt` is meant as a companion."""
    return path.name[len(name)] != "." and not is_side_file(path)


def _add_files(contents: FolderContents, files: list[Path]) -> None:
    """Pair the files of one folder."""
    companions = {path: companion for path in files if (companion := _companion(path))}
    shapes: dict[Path, dict[str, Path]] = {}
    by_name = defaultdict(list)
    for path in files:
        if path.suffix.lower() in SHAPE_SUFFIXES and path not in companions and not is_split_list(path):
            if is_side_file(path):
                contents.other_tables.append(path)
                continue
            shapes[path] = {}
            by_name[path.stem.casefold()].append(path)
            by_name[path.name.casefold()].append(path)
    for path, (name, role) in companions.items():
        owners = by_name[name.casefold()]
        if not owners and _could_be_shape(path, name):
            shapes[path] = {}
        elif not owners:
            contents.unpaired[path] = f"{path} has no shape file named {name}.<extension> beside it"
        elif len(owners) > 1:
            advice = f"name it {owners[0].name}.{role}{path.suffix}"
            contents.unpaired[path] = f"{path} could belong to {owners[0].name} or {owners[1].name}; {advice}"
        elif (rival := shapes[owners[0]].setdefault(role, path)) != path:
            contents.unpaired[path] = f"{rival} and {path.name} both hold the {role} of {name}; keep one"
    contents.shapes += [FoundShape(path, **roles) for path, roles in shapes.items()]
