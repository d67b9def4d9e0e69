"""A user's splits: from lists, from folder names, or drawn by a hash of the shapes' names."""

from collections import defaultdict
from pathlib import Path

from vncore.errors import InputError

from ..base import stable_seed
from ..files import read_lines
from ..splits import SPLITS, Split, held_out_count, make_disjoint
from .annotated import Annotated
from .layout import SPLIT_NAMES, Entry, is_split_list


def find_lists(root: Path) -> dict[Split, Path]:
    lists: dict[Split, Path] = {}
    for path in filter(is_split_list, sorted([*root.glob("*"), *root.glob("splits/*")])):
        if (other := lists.setdefault(SPLIT_NAMES[path.stem.lower()], path)) != path:
            raise InputError(f"{other} and {path} list the same split; keep one")
    return lists


def stated_splits(root: Path, entries: list[Entry]) -> dict[Split, list[Entry]]:
    """Return the splits that the user named. Unless train is among them, it takes the remaining shapes."""
    if stray := next(filter(is_split_list, (path for path in root.glob("*/*") if path.parent.name != "splits")), None):
        raise InputError(f"{stray} looks like a split list; move its lines to {root / stray.name}")
    stated: dict[Split, list[Entry]] = {}
    if lists := find_lists(root):
        by_spelling = _index_spellings(root, entries)
        for split, path in lists.items():
            stated[split] = [_look_up(line, by_spelling, path) for line in read_lines(path, "a list of shapes")]
    else:
        for entry in entries:
            if entry.split:
                stated.setdefault(entry.split, []).append(entry)
    if "train" not in stated or not lists:
        assigned = {entry for members in stated.values() for entry in members}
        stated.setdefault("train", []).extend(entry for entry in entries if entry not in assigned)
    return make_disjoint(stated)


def complete_splits(stated: dict[Split, list[Annotated]]) -> dict[Split, list[Annotated]]:
    """Deal one category's missing splits from its training shapes, the labelled ones first, which can be scored."""
    missing = [split for split in reversed(SPLITS) if split not in stated]
    pool = sorted(stated["train"], key=lambda item: (not item.has_labels, stable_seed(item.shape.name)))
    dealt = len(missing) * held_out_count(len(pool), len(missing) + 1)
    drawn = {split: pool[start : dealt : len(missing)] for start, split in enumerate(missing)}
    return stated | drawn | {"train": pool[dealt:]}


def _index_spellings(root: Path, entries: list[Entry]) -> dict[str, set[Entry]]:
    """A line may give the whole path or any tail of it, with or without the extension."""
    by_spelling = defaultdict(set)
    for entry in entries:
        for path in (entry.path, entry.path.with_suffix("")):
            parts = (root.resolve().name, *path.relative_to(root).parts)
            for spelling in (path.absolute().as_posix(), *("/".join(parts[start:]) for start in range(len(parts)))):
                by_spelling[spelling].add(entry)
    return by_spelling


def _look_up(line: str, by_spelling: dict[str, set[Entry]], split_list: Path) -> Entry:
    matches = by_spelling.get(line.strip('"').replace("\\", "/").removeprefix("./"), set())
    if not matches:
        raise InputError(f"Missing file: {line} (listed in {split_list})")
    if len(matches) > 1:
        raise InputError(f"{line} (listed in {split_list}) names {len(matches)} files; add its folder")
    return next(iter(matches))
