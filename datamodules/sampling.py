"""Which shapes make up each batch. A batch depends on its key alone, so workers, ranks and resumed runs agree."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, Sampler

from vncore.batches import Batch, partners_within
from vncore.errors import InputError
from vncore.neighbors import spread_rows
from vncore.rotations import random_rotations
from vncore.training.resuming import Position

from .rarity import rarity
from .shape_set import ShapeSet, kind_of, source_of
from .sources.base import stable_seed


def seed_of(*parts: object) -> int:
    """Short enough for an int64 tensor."""
    return stable_seed(repr(parts)) >> 8


def seeded_rotations(seeds: list[int]) -> Tensor:
    """`(n, 3, 3)`: a uniform rotation for each seed."""
    return torch.cat([random_rotations(1, torch.Generator().manual_seed(seed)) for seed in seeds])


class StepSampler(Sampler[tuple[int, int, int]]):
    """Yields the key (epoch, rank, step) of each training batch, from `start` on. Its length is a whole epoch's."""

    def __init__(self, steps: int, rank: int, epoch: int, start: Position) -> None:
        self.steps, self.rank, self.epoch, self.start = steps, rank, max(epoch, start.epoch), start

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        first = self.start.batch if self.epoch == self.start.epoch else 0
        return ((self.epoch, self.rank, step) for step in range(first, self.steps))


def _mixed_shares(shares: np.ndarray, categories: list[str], mix: dict[str, float]) -> np.ndarray:
    sources = [source_of(name) for name in categories]
    if set(sources) - set(mix) or min(mix.values()) <= 0:
        raise InputError("data.mix needs the `mixed` data set, and a positive weight for each of its sources")
    totals = {source: shares[np.array(sources) == source].sum() for source in sources}
    return shares * [mix[source] / totals[source] for source in sources]


def _heading_known(shapes: ShapeSet, rows: np.ndarray) -> Tensor:
    return torch.tensor([shapes.category_names[index] not in shapes.headless for index in shapes.category[rows]])


class TrainingBatches(Dataset[Batch]):
    """Random groups of shapes, each group of one category, still in their stored pose."""

    def __init__(
        self,
        shapes: ShapeSet,
        batch_size: int,
        group_size: int,
        partners: int,
        same_instance: float,
        balance: float,
        favor_rare: float,
        with_parts: bool,
        seed: int,
        mix: dict[str, float] | None = None,
    ) -> None:
        self.shapes = shapes
        self.points, self.category = shapes.points, shapes.category
        self.parts = shapes.parts if with_parts else None
        self.members = [np.flatnonzero(shapes.category == index) for index in np.unique(shapes.category)]
        weights = [rarity(shapes.points[rows]) ** favor_rare if favor_rare else None for rows in self.members]
        self.chances = [None if values is None else values / values.sum() for values in weights]
        shares = np.array([len(members) for members in self.members]) ** (1 - balance)
        if mix:
            shares = _mixed_shares(shares, [shapes.category_names[index] for index in np.unique(shapes.category)], mix)
        self.shares = shares / shares.sum()
        groups = torch.arange(batch_size) // group_size
        self.group_sizes = groups.bincount().tolist()
        self.partners = partners_within(groups, partners)
        self.same_instance, self.seed = same_instance, seed

    def __getitem__(self, key: tuple[int, int, int]) -> Batch:
        seed = seed_of(self.seed, *key)
        random = np.random.default_rng(seed)
        groups = []
        categories = random.choice(len(self.members), len(self.group_sizes), p=self.shares)
        for size, category in zip(self.group_sizes, categories, strict=True):
            members = self.members[category]
            group = random.choice(members, size, replace=size > len(members), p=self.chances[category])
            groups.append(np.full(size, group[0]) if random.random() < self.same_instance else group)
        rows = np.concatenate(groups)
        batch = Batch(
            points=torch.from_numpy(self.points[rows]),
            rotation=torch.eye(3).repeat(len(rows), 1, 1),
            category=torch.from_numpy(self.category[rows]),
            partners=self.partners,
            seed=seed,
            kinds=[kind_of(self.shapes.category_names[index]) for index in self.category[rows]],
            heading_known=_heading_known(self.shapes, rows),
        )
        if self.parts is not None:
            batch["parts"] = torch.from_numpy(self.parts[rows])
        return batch


class EvaluationBatches(Dataset[Batch]):
    """Every shape once, by category, with its labels. A shape's rotation depends on the seed and its id alone."""

    def __init__(
        self, shapes: ShapeSet, batch_size: int, partners: int, rotate: bool, seed: int, limit: int | None = None
    ) -> None:
        self.shapes, self.partners, self.rotate, self.seed = shapes, partners, rotate, seed
        members = [np.flatnonzero(shapes.category == index) for index in np.unique(shapes.category)]
        # Data sets are often stored by sub-type, so the first few shapes would not be a fair sample.
        members = [rows[spread_rows(len(rows), limit, torch.device("cpu")).numpy()] for rows in members]
        # A last shape joins the batch before it, where it has a partner.
        size = max(batch_size, 2)
        self.batches = [batch for rows in members for batch in np.split(rows, range(size, len(rows) - 1, size))]

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, index: int) -> Batch:
        rows, shapes = self.batches[index], self.shapes
        seeds = [seed_of(self.seed, shapes.ids[row]) for row in rows]
        rotation = torch.eye(3).repeat(len(rows), 1, 1)
        if self.rotate:
            rotation = seeded_rotations(seeds)
        batch = Batch(
            points=torch.from_numpy(shapes.points[rows]) @ rotation,
            rotation=rotation,
            category=torch.from_numpy(shapes.category[rows]),
            partners=partners_within(torch.zeros(len(rows), dtype=torch.long), self.partners),
            seed=seeds[0],
            index=torch.from_numpy(rows),
            shape_seed=torch.tensor(seeds),
            heading_known=_heading_known(shapes, rows),
        )
        if shapes.parts is not None:
            batch["parts"] = torch.from_numpy(shapes.parts[rows])
        if shapes.keypoints is not None:
            batch["keypoints"] = torch.from_numpy(shapes.keypoints[rows])
        return batch
