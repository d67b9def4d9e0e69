"""Which files of a user's folder are shapes, and what their paths say about them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vncore.errors import InputError
from vncore.io import SHAPE_SUFFIXES

from ..categories import canonical_name
from ..splits import Split

SPLIT_NAMES: dict[str, Split] = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}

_COMPANION = re.compile(r"(?P<stem>.+)\.(?:(?P<kind>labels|keypoints)\.\w+|seg)", re.IGNORECASE)
_NOT_DATA = re.compile(r"[.~]|__MACOSX|(readme|licen[cs]e)(\.\w+)?$", re.IGNORECASE)


class Entry(NamedTuple):
    path: Path
    category: str
    name: str
    split: Split | None
    """The split whose folder it lies in."""
    labels: Path | None = None
    keypoints: Path | None = None


def find_entries(root: Path) -> list[Entry]:
    files: dict[Path, dict[str, Path]] = {}
    for stem, role, path in _classify_files(root):
        if other := files.setdefault(stem, {}).get(role):
            raise InputError(
                f"{other} and {path.name} both hold the {role} of {stem.name}; keep one."
                f" Labels go in {stem.name}.labels.txt and keypoints in {stem.name}.keypoints.txt"
            )
        files[stem][role] = path
    if any(stem.parent != root for stem in files):
        # Tables beside the category folders describe the data set; they are not clouds.
        files = {stem: roles for stem, roles in files.items() if stem.parent != root or not _is_lone_table(roles)}
    entries: dict[tuple[str, str], Entry] = {}
    for stem, roles in sorted(files.items()):
        entry = _entry(root, stem, roles)
        if (other_entry := entries.setdefault((entry.category, entry.name), entry)) != entry:
            raise InputError(f"{other_entry.path} and {entry.path} are both {entry.category} {entry.name}; rename one")
    return list(entries.values())


def _classify_files(root: Path) -> Iterator[tuple[Path, str, Path]]:
    for folder, subfolders, names in os.walk(root, followlinks=True):
        subfolders[:] = [name for name in subfolders if not _NOT_DATA.match(name) and name != "splits"]
        for path in (Path(folder, name) for name in sorted(names) if not _NOT_DATA.match(name)):
            if companion := _COMPANION.fullmatch(path.name):
                yield path.with_name(companion["stem"]), (companion["kind"] or "labels").lower(), path
            elif path.suffix.lower() in SHAPE_SUFFIXES and not is_split_list(path):
                yield path.with_suffix(""), "shape", path


def is_split_list(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and path.stem.lower() in SPLIT_NAMES


def _is_lone_table(roles: dict[str, Path]) -> bool:
    return list(roles) == ["shape"] and roles["shape"].suffix.lower() in (".txt", ".csv")


def _entry(root: Path, stem: Path, roles: dict[str, Path]) -> Entry:
    if "shape" not in roles:
        raise InputError(f"{next(iter(roles.values()))} has no shape file named {stem.name}.<extension> beside it")
    folders = list(stem.parent.relative_to(root).parts)
    split = next((SPLIT_NAMES[name.lower()] for name in folders if name.lower() in SPLIT_NAMES), None)
    category = next((name for name in folders if name.lower() not in SPLIT_NAMES), None)
    if category is not None:
        folders.remove(category)
    name = "/".join([*folders, stem.name])
    category = canonical_name(category or root.resolve().name)
    return Entry(roles["shape"], category, name, split, roles.get("labels"), roles.get("keypoints"))
