"""The three splits, and the rules for data sets that lack some of them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")


def make_disjoint[Item](lists: Mapping[Split, Iterable[Item]]) -> dict[Split, list[Item]]:
    """Keep each item once, in the last split that lists it, so that no test shape is trained on."""
    home = {item: split for split in SPLITS for item in lists.get(split, ())}
    return {split: [item for item in dict.fromkeys(items) if home[item] == split] for split, items in lists.items()}


def held_out_count(total: int, split_count: int) -> int:
    """Return a tenth of `total`: at least the two shapes that make a pair, but no more than an even share."""
    return min(max(2, round(total / 10)), total // split_count)


def carve_val[Item](train: Sequence[Item], test: Sequence[Item]) -> dict[Split, Sequence[Item]]:
    """Validate on the last tenth of the training shapes."""
    first_val = len(train) - held_out_count(len(train), 2)
    return {"train": train[:first_val], "val": train[first_val:], "test": test}
