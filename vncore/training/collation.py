"""Batches from a user's own data set."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import torch
from torch.utils.data import default_collate

from vncore.batches import Batch, partners_within
from vncore.clouds import to_unit_ball
from vncore.errors import InputError

_SEEDS = 2**31


def collate_shapes(shapes: Sequence[Any]) -> Batch:
    """A `collate_fn` for clouds `(N, 3)`, or for dictionaries with `points` and any other keys of a `Batch`.

    It centres and scales each cloud, sorts the batch by `category`, and pairs each cloud with the next of its category.
    """
    items = [shape if isinstance(shape, Mapping) else {"points": shape} for shape in shapes]
    items.sort(key=lambda item: int(item.get("category", 0)))
    sizes = {tuple(item["points"].shape) for item in items}
    if len(sizes) > 1 or next(iter(sizes))[1:] != (3,):
        raise InputError(f"the clouds of a batch must all have one shape (N, 3), not {sorted(sizes)}")
    batch = default_collate(items)
    batch["points"] = to_unit_ball(batch["points"].double()).float()
    batch["rotation"] = batch.get("rotation", torch.eye(3).repeat(len(items), 1, 1)).float()
    batch.setdefault("category", torch.zeros(len(items), dtype=torch.long))
    batch |= {key: batch[key].long() for key in ("category", "parts", "keypoints") if key in batch}
    return cast(
        Batch, batch | {"partners": partners_within(batch["category"], 1), "seed": int(torch.randint(_SEEDS, ()))}
    )
