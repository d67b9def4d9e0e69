"""What the paths of a user's shapes say about their categories and splits."""

import warnings
from pathlib import Path
from typing import NamedTuple, cast

from vncore.errors import InputError
from vncore.io import FoundShape, find_shapes
from vncore.io.folders import SPLIT_NAMES

from ..categories import canonical_name
from ..splits import Split


class Entry(NamedTuple):
    path: Path
    category: str
    name: str
    split: Split | None
    """The split whose folder it lies in."""
    labels: Path | None = None
    keypoints: Path | None = None


def split_named(name: str) -> Split | None:
    return cast(Split | None, SPLIT_NAMES.get(name.lower()))


def find_entries(root: Path) -> list[Entry]:
    found = _find_shapes(root) if root.is_dir() else []
    if any(shape.path.parent != root for shape in found):
        # Tables beside the category folders describe the data set; they are not clouds.
        found = [shape for shape in found if shape.path.parent != root or not _is_lone_table(shape)]
    entries: dict[tuple[str, str], Entry] = {}
    for shape in sorted(found, key=lambda shape: shape.path.with_suffix("")):
        entry = _entry(root, shape)
        if (other := entries.setdefault((entry.category, entry.name), entry)) != entry:
            raise InputError(f"{other.path} and {entry.path} are both {entry.category} {entry.name}; rename one")
    return list(entries.values())


def _find_shapes(root: Path) -> list[FoundShape]:
    contents = find_shapes(root, skip=[root / "splits"])
    shapes = contents.complete()
    stems = {shape.path.with_suffix(""): shape.path for shape in shapes}
    for table in contents.other_tables:
        if shape_path := stems.get(table.with_suffix("")):
            raise InputError(
                f"{table} lies beside {shape_path.name}, but is not read."
                f" Labels go in {table.stem}.labels{table.suffix} and keypoints in {table.stem}.keypoints{table.suffix}"
            )
    # A category may have been oriented into place. Results whose inputs are here too would only repeat them.
    names = {shape.path.name for shape in shapes}
    for folder in contents.result_folders:
        results = _find_shapes(folder) if (folder / "rotations.json").exists() else []
        if results and names.isdisjoint(shape.path.name for shape in results):
            shapes += results
        else:
            warnings.warn(f"Leaving out {folder}, which holds a command's results for other shapes", stacklevel=1)
    return shapes


def _is_lone_table(shape: FoundShape) -> bool:
    return not (shape.labels or shape.keypoints) and shape.path.suffix.lower() in (".txt", ".csv")


def _entry(root: Path, shape: FoundShape) -> Entry:
    folders = list(shape.path.parent.relative_to(root).parts)
    split = next(filter(None, map(split_named, folders)), None)
    category = next((name for name in folders if not split_named(name)), None)
    if category is not None:
        folders.remove(category)
    name = "/".join([*folders, shape.path.stem])
    category = canonical_name(category or root.resolve().name)
    return Entry(shape.path, category, name, split, shape.labels, shape.keypoints)
