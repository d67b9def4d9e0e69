"""A user's own folder of meshes or clouds. `docs/folder.md` gives the layout."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from vncore.io import SHAPE_SUFFIXES

from ..base import Source, SourceShape
from ..categories import select_categories
from ..files import missing_data
from ..splits import Split
from .annotated import Annotated, number_names, read_annotated
from .layout import find_entries
from .splitting import complete_splits, find_lists, stated_splits


class UserFolder(Source):
    """Reads every split at once, because parts and keypoints must be numbered alike in all of them."""

    def __init__(self, root: Path, categories: list[str] | None) -> None:
        self.root = root
        entries = find_entries(root)
        if not entries:
            raise _no_shapes(root)
        self.categories = select_categories(categories, sorted({entry.category for entry in entries}), root)
        self.splits: dict[str, dict[Split, list[Annotated]]] = {}
        self.part_ids: dict[str, dict[str, int]] = {}
        self.keypoint_ids: dict[str, dict[str, int]] = {}
        stated = stated_splits(root, entries)
        for category in self.categories:
            splits = {
                split: [read_annotated(entry) for entry in members if entry.category == category]
                for split, members in stated.items()
            }
            shapes = [shape for members in splits.values() for shape in members]
            self.splits[category] = complete_splits(splits)
            self.part_ids[category] = number_names({item.shape.origin: item.part_names for item in shapes}, "parts")
            self.keypoint_ids[category] = number_names(
                {item.shape.origin: item.keypoint_names for item in shapes}, "keypoints"
            )
        self.part_counts = [len(self.part_ids[name]) for name in self.categories]
        self.keypoint_count = max(map(len, self.keypoint_ids.values()))

    def split_origin(self, split: Split) -> object:
        lists = find_lists(self.root)
        return lists.get(split, f"{self.root} (too few shapes, or no {split}/ folder)")

    def read(self, split: Split) -> Iterator[SourceShape]:
        for category in self.categories:
            for shape, part_names, keypoint_names, _ in self.splits[category][split]:
                # The appended -1 is what the unlabelled points' -1 selects.
                part_ids = np.array([*(self.part_ids[category][name] for name in part_names), -1])
                keypoint_ids = [self.keypoint_ids[category][name] for name in keypoint_names]
                yield replace(
                    shape,
                    parts=part_ids[shape.parts] if part_names else None,
                    keypoints={keypoint_ids[index]: row for index, row in shape.keypoints.items()},
                )


def _no_shapes(root: Path | None) -> Exception:
    advice = "Put the files in that folder, or in one sub-folder per category."
    return missing_data("folder of shapes", root, f"{' '.join(SHAPE_SUFFIXES)} files", advice)


def open_source(root: Path | None, categories: list[str] | None) -> Source:
    if root is None:
        raise _no_shapes(root)
    return UserFolder(root, categories)
