"""What a data module hands to a loss or a callback."""

from typing import NotRequired, TypedDict

import torch
from torch import Tensor


class Batch(TypedDict):
    points: Tensor
    """`(B, N, 3)`, centred and scaled to the unit ball."""
    rotation: Tensor
    """`(B, 3, 3)`: `points` is the stored cloud `@ rotation`."""
    category: Tensor
    """`(B,)`, into the data module's `category_names`."""
    partners: Tensor
    """`(B, P)`: the clouds of the batch that each one is paired with, all of its category."""
    seed: int
    """For whatever a loss draws at random."""
    kinds: NotRequired[list[str]]
    """For a loss: what each cloud is, such as "chair"."""
    heading_known: NotRequired[Tensor]
    """`(B,)`: whether the stored shape faces +x. If not, only its up is known. True where absent."""
    whole: NotRequired[Tensor]
    """`(B, 4)`, training only: the undamaged object's mean (stored pose) and RMS radius, in the cloud's RMS radii."""
    has_floor: NotRequired[Tensor]
    """`(B,)`, training only: whether a floor was put under the object."""
    index: NotRequired[Tensor]
    """`(B,)`, evaluation only: each shape's place in its split."""
    shape_seed: NotRequired[Tensor]
    """`(B,)`, evaluation only: depends on the data seed and the shape's id alone."""
    parts: NotRequired[Tensor]
    """`(B, N)`, -1 where unlabelled. In training only if the data module is asked for them."""
    keypoints: NotRequired[Tensor]
    """`(B, K)`, evaluation only: the row of each semantic id, or -1."""


def partners_within(groups: Tensor, count: int) -> Tensor:
    """`(B, count)`: the clouds that follow each one round its group, given a group number `(B,)` in sorted order."""
    first, end = torch.searchsorted(groups, groups), torch.searchsorted(groups, groups, right=True)
    size = (end - first)[:, None]
    steps = 1 + torch.arange(count) % (size - 1).clamp_min(1)
    return first[:, None] + ((torch.arange(len(groups)) - first)[:, None] + steps) % size
