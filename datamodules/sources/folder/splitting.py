"""A user's splits: from lists, from folder names, or drawn by a hash of the shapes' names."""

import warnings
from collections import defaultdict
from pathlib import Path

from vncore.errors import InputError
from vncore.io.folders import is_split_list

from ..base import stable_seed
from ..files import read_lines
from ..splits import SPLITS, Split, held_out_count, make_disjoint
from .annotated import Annotated
from .copies import first_copies
from .layout import Entry, split_named

COPIES_NAMED = 10


def find_lists(root: Path) -> dict[Split, Path]:
    lists: dict[Split, Path] = {}
    for path in filter(is_split_list, sorted([*root.glob("*"), *root.glob("splits/*")])):
        if (split := split_named(path.stem)) and (other := lists.setdefault(split, path)) != path:
            raise InputError(f"{other} and {path} list the same split; keep one")
    return lists


def stated_splits(root: Path, entries: list[Entry]) -> dict[Split, list[Entry]]:
    """Return the splits that the user named. Unless train is among them, it takes the remaining shapes."""
    if stray := next(filter(is_split_list, (path for path in root.glob("*/*") if path.parent.name != "splits")), None):
        raise InputError(f"{stray} looks like a split list; move its lines to {root / stray.name}")
    lists = find_lists(root)
    by_spelling = _index_spellings(root, entries) if lists else {}
    stated = {
        split: [_look_up(line, by_spelling, path) for line in read_lines(path, "a list of shapes")]
        for split, path in lists.items()
    }
    listed = {entry for members in stated.values() for entry in members}
    for entry in entries:
        # A split that has a list holds only what that names, and a shape in val/ or test/ is not trained on unasked.
        if entry not in listed and (split := entry.split or "train") not in lists:
            stated.setdefault(split, []).append(entry)
    stated.setdefault("train", [])
    return make_disjoint(stated)


def complete_splits(stated: dict[Split, list[Annotated]]) -> dict[Split, list[Annotated]]:
    """Deal one category's missing splits from its training shapes, the labelled ones first, which can be scored."""
    missing = [split for split in reversed(SPLITS) if split not in stated]
    pool = sorted(stated["train"], key=lambda item: (not item.has_labels, stable_seed(item.shape.name)))
    held_out = [item for split in ("test", "val") for item in stated.get(split, [])]
    firsts = first_copies([item.fingerprint for item in (*held_out, *pool)])[len(held_out) :]
    distinct = [place for place, first in enumerate(firsts) if first == len(held_out) + place]
    dealt = distinct[: len(missing) * held_out_count(len(distinct), len(missing) + 1)]
    drawn = {split: [pool[place] for place in dealt[start :: len(missing)]] for start, split in enumerate(missing)}
    train = [pool[place] for place in sorted(set(range(len(pool))).difference(dealt))]
    return _without_copies(stated | drawn | {"train": train})


def _without_copies(splits: dict[Split, list[Annotated]]) -> dict[Split, list[Annotated]]:
    """Keep a shape only in the last split that has it, under whichever name, so that no test shape is trained on."""
    items = [(split, item) for split in reversed(SPLITS) for item in splits[split]]
    kept: dict[Split, list[Annotated]] = {split: [] for split in SPLITS}
    dropped = []
    for (split, item), first in zip(items, first_copies([item.fingerprint for _, item in items]), strict=True):
        home, original = items[first]
        if home == split:
            kept[split].append(item)
        else:
            dropped.append(f"{item.shape.origin} ({split}), the same shape as {original.shape.origin} ({home})")
    if dropped:
        more = f"; and {len(dropped) - COPIES_NAMED} more" * (len(dropped) > COPIES_NAMED)
        warnings.warn(f"Leaving out {'; '.join(dropped[:COPIES_NAMED])}{more}", stacklevel=1)
    return kept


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
