"""The three splits, and the rules for data sets that lack some of them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypeVar

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")

Item = TypeVar("Item")


def make_disjoint(lists: Mapping[Split, Iterable[Item]]) -> dict[Split, list[Item]]:
    """Keep each item once, in the last split that lists it, so that no test shape is trained on."""
    home = {item: split for split in SPLITS for item in lists.get(split, ())}
    return {split: [item for item in dict.fromkeys(items) if home[item] == split] for split, items in lists.items()}


def hold_out(items: Sequence[Item], share: float) -> tuple[Sequence[Item], Sequence[Item]]:
    """Cut off the last `share` of `items`: at least the two that make a pair, but never more than half."""
    count = min(max(2, round(share * len(items))), len(items) // 2)
    return items[: len(items) - count], items[len(items) - count :]


def carve_val(train: Sequence[Item], test: Sequence[Item]) -> dict[Split, Sequence[Item]]:
    """Validate on the last tenth of the training shapes."""
    train, val = hold_out(train, 0.1)
    return {"train": train, "val": val, "test": test}
