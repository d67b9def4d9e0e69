"""The LightningDataModule that serves every data set."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import torch
from lightning.pytorch import LightningDataModule
from torch import Tensor

from vncore.batches import Batch
from vncore.clouds import to_unit_ball
from vncore.errors import InputError, require_positive
from vncore.rotations import random_rotations
from vncore.training.resuming import Position

from .augmentation import Augmentation
from .loader import BatchLoader
from .sampling import EvaluationBatches, StepSampler, TrainingBatches, seed_of, seeded_rotations
from .shape_set import POINT_COUNT, ShapeSet, kind_of
from .sources import DatasetName, Split, load_split, prepare

_SPLITS: dict[str, list[Split]] = {"fit": ["train", "val"], "validate": ["val"], "test": ["test"], "predict": ["test"]}
_FEWEST_POINTS = 8
_NAMED_CATEGORIES = 10


class ShapeDataModule(LightningDataModule):
    """Serves single, paired and rotated clouds.

    Args:
        dataset: The layout on disk, or `generated` for shapes that need no files.
        root: The data set's folder. Without one, ShapeNetPart and KeypointNet are downloaded into the user's cache.
        categories: The categories to use; all that the data set has by default.
        batch_size: Clouds in a training batch, on each device.
        num_points: Points in a training cloud. Evaluation batches hold 2,048.
        group_size: How many clouds of a batch share a category and are paired; the whole batch by default.
        partners: How many clouds of its group each cloud is paired with.
        same_instance: The share of groups that hold differently augmented copies of one shape.
        balance: From 0, which draws all shapes equally often, to 1, which draws all categories equally often.
        favor_rare: Draw each shape in proportion to this power of how unlike its closest peers it is, as stored.
        scramble: Forget the stored poses: give each training and validation shape its own fixed uniform rotation.
        mix: For the `mixed` data set, the weight of each source. `balance` then acts within a source.
        rotate_train: Give each training cloud a uniform rotation.
        rotate_test: Give each validation and test shape its own fixed uniform rotation.
        augmentation: How training clouds are changed.
        train_labels: Put part labels into training batches. Only the segmenter needs them.
        steps_per_epoch: Batches in an epoch; by default as many as hold the training set once.
        val_shapes: Validate on at most this many shapes of each category.
        test_shapes: Test on at most this many shapes of each category.
        eval_batch_size: Shapes in an evaluation batch; at least 2, so that each has a partner.
        num_workers: Loader processes. The shapes are in memory and are augmented on the device, so 0 is usually best.
        train_split: `val` fits on the validation shapes, to calibrate a trained model on shapes that it has not seen.
        seed: Fixes the training batches and the test rotations.
    """

    def __init__(
        self,
        dataset: DatasetName = "shapenetpart",
        root: str | None = None,
        categories: list[str] | None = None,
        batch_size: int = 16,
        num_points: int = POINT_COUNT,
        group_size: int | None = None,
        partners: int = 1,
        same_instance: float = 0.0,
        balance: float = 0.0,
        favor_rare: float = 0.0,
        rotate_train: bool = False,
        rotate_test: bool = True,
        augmentation: Augmentation = Augmentation(),  # noqa: B008
        train_labels: bool = False,
        steps_per_epoch: int | None = None,
        val_shapes: int | None = None,
        test_shapes: int | None = None,
        eval_batch_size: int = 8,
        num_workers: int = 0,
        seed: int = 0,
        scramble: bool = False,
        mix: dict[str, float] | None = None,
        train_split: Literal["train", "val"] = "train",
    ) -> None:
        super().__init__()
        require_positive(batch_size=batch_size, group_size=group_size, partners=partners, val_shapes=val_shapes)
        require_positive(steps_per_epoch=steps_per_epoch, eval_batch_size=eval_batch_size, test_shapes=test_shapes)
        if not _FEWEST_POINTS <= num_points <= POINT_COUNT:
            raise InputError(f"num_points must lie between {_FEWEST_POINTS} and {POINT_COUNT}, not {num_points}")
        if not (0 <= same_instance <= 1 and 0 <= balance <= 1):
            raise InputError("same_instance and balance must lie between 0 and 1")
        if num_workers < 0:
            raise InputError(f"num_workers must not be negative, not {num_workers}")
        self.dataset, self.root, self.categories = dataset, Path(root) if root else None, categories
        self.batch_size, self.num_points, self.group_size, self.partners = batch_size, num_points, group_size, partners
        self.same_instance, self.balance, self.augmentation = same_instance, balance, augmentation
        self.rotate_train, self.rotate_test, self.train_labels = rotate_train, rotate_test, train_labels
        self.steps_per_epoch, self.limits = steps_per_epoch, {"val": val_shapes, "test": test_shapes}
        self.eval_batch_size, self.num_workers, self.seed = eval_batch_size, num_workers, seed
        self.favor_rare, self.scramble, self.mix = favor_rare, scramble, mix
        self.train_split = train_split
        self.splits: dict[str, ShapeSet] = {}
        self._start = Position()

    def __str__(self) -> str:
        counts = ", ".join(f"{len(shapes)} {split}" for split, shapes in self.splits.items())
        names = self.category_names if self.splits else []
        named = ", ".join(names) if len(names) <= _NAMED_CATEGORIES else f"{len(names)} categories"
        return f"{self.dataset} shapes ({named}): {counts}"

    @property
    def category_names(self) -> list[str]:
        return next(iter(self.splits.values())).category_names

    def prepare_data(self) -> None:
        if not self.splits:
            prepare(self.dataset, self.root, self.categories)

    def resume_at(self, position: Position) -> None:
        self._start = position

    def setup(self, stage: str) -> None:
        self._start = Position()
        for split in _SPLITS[stage]:
            if split not in self.splits:
                source = self.train_split if split == "train" else split
                self.splits[split] = load_split(self.dataset, self.root, self.categories, source)
                if self.scramble and split != "test":
                    seeds = [seed_of("scramble", self.seed, name) for name in self.splits[split].ids]
                    self.turn_shapes(split, seeded_rotations(seeds))
        if stage == "fit" and self.train_labels and self.splits["train"].parts is None:
            raise InputError(f"train_labels is set, but the {self.dataset} data has no part labels")

    def turn_shapes(self, split: str, rotations: Tensor) -> None:
        """Store each shape of a split in a new pose, `points @ rotation.mT`, given rotations `(n, 3, 3)`."""
        points = torch.from_numpy(self.splits[split].points) @ rotations.float().mT
        self.splits[split] = replace(self.splits[split], points=points.numpy())
        self.__dict__.pop("_training_batches", None)

    def describe(self, split: Split, rows: Sequence[int] | None = None) -> dict[str, Any]:
        """What a score was measured on: those rows of the split, or all that its loader serves."""
        shapes = self.splits[split]
        if rows is None:
            rows = [row for batch in self._evaluation_batches(split).batches for row in batch.tolist()]
        rows = sorted(rows, key=shapes.ids.__getitem__)

        def counts(categories: Any) -> dict[str, int]:
            counted = Counter(categories.tolist())
            return {name: counted[index] for index, name in enumerate(shapes.category_names)}

        return {
            "dataset": self.dataset,
            "split": split,
            "rotated": self.rotate_test,
            "seed": self.seed,
            "shapes": counts(shapes.category[rows]),
            "shapes_in_split": counts(shapes.category),
            "ids_sha256": hashlib.sha256("\n".join(shapes.ids[row] for row in rows).encode()).hexdigest(),
            "points_sha256": hashlib.sha256(shapes.points[rows].tobytes()).hexdigest(),
        }

    @cached_property
    def _training_batches(self) -> TrainingBatches:
        return TrainingBatches(
            self.splits["train"],
            self.batch_size,
            self.group_size or self.batch_size,
            self.partners,
            self.same_instance,
            self.balance,
            self.favor_rare,
            self.train_labels,
            self.seed,
            self.mix,
        )

    def train_dataloader(self) -> BatchLoader:
        trainer = self.trainer
        rank, processes, epoch = (
            (trainer.global_rank, trainer.world_size, trainer.current_epoch) if trainer else (0, 1, 0)
        )
        steps = self.steps_per_epoch or max(1, len(self.splits["train"]) // (self.batch_size * processes))
        return BatchLoader(self._training_batches, self.num_workers, StepSampler(steps, rank, epoch, self._start))

    def val_dataloader(self) -> BatchLoader:
        return BatchLoader(self._evaluation_batches("val"), self.num_workers)

    def test_dataloader(self) -> BatchLoader:
        return BatchLoader(self._evaluation_batches("test"), self.num_workers)

    def predict_dataloader(self) -> BatchLoader:
        return self.test_dataloader()

    def on_after_batch_transfer(self, batch: Batch, dataloader_idx: int) -> Batch:
        """Augment and turn a training batch, on its device."""
        if "index" in batch:
            return batch
        generator = torch.Generator(batch["points"].device).manual_seed(batch["seed"] + 1)
        batch = batch.copy()
        points, rows, on_floor, has_floor, whole = self.augmentation(batch["points"], self.num_points, generator)
        batch["points"], batch["has_floor"], batch["whole"] = points, has_floor, whole
        if "parts" in batch:
            batch["parts"] = batch["parts"].gather(1, rows).masked_fill(on_floor, -1)
        if self.rotate_train:
            batch["rotation"] = random_rotations(len(rows), generator)
            batch["points"] = batch["points"] @ batch["rotation"]
        return batch

    def at_training_size(self, batch: Batch) -> Batch:
        """An evaluation batch as the loss expects it."""
        sparse = batch.copy()
        sparse["points"] = to_unit_ball(batch["points"][:, : self.num_points])
        sparse["kinds"] = [kind_of(self.category_names[index]) for index in batch["category"].tolist()]
        sparse.pop("keypoints", None)
        if (parts := sparse.pop("parts", None)) is not None and self.train_labels:
            sparse["parts"] = parts[:, : self.num_points]
        return sparse

    def _evaluation_batches(self, split: Split) -> EvaluationBatches:
        return EvaluationBatches(
            self.splits[split], self.eval_batch_size, self.partners, self.rotate_test, self.seed, self.limits[split]
        )
