"""Generated airplanes, as batches and as a test set."""

import numpy as np
import torch
from lightning.pytorch import Trainer
from torch import Tensor
from vncore.callbacks.scorer import Category
from vncore.datamodules.sources.categories import PART_COUNTS
from vncore.datamodules.sources.generated import generate_shape

from vncore.batches import Batch, partners_within
from vncore.clouds import to_unit_ball
from vncore.rotations import random_rotations


def airplanes(count: int, points: int, device: torch.device, split: str = "train") -> dict[str, Tensor]:
    """Test shapes are turned at random."""
    shapes = [generate_shape("airplane", f"{split}-{index}", points) for index in range(count)]
    stored = to_unit_ball(torch.tensor(np.array([shape.points for shape in shapes]), dtype=torch.float32))
    rotation = torch.eye(3).repeat(count, 1, 1)
    if split == "test":
        rotation = random_rotations(count, torch.Generator().manual_seed(0))
    tensors = {
        "points": stored @ rotation,
        "rotation": rotation,
        "parts": torch.tensor(np.array([shape.parts for shape in shapes]), dtype=torch.long),
        "category": torch.zeros(count, dtype=torch.long),
        "index": torch.arange(count),
        "shape_seed": torch.arange(count),
    }
    return {name: values.to(device) for name, values in tensors.items()}


def as_batch(shapes: dict[str, Tensor], partners: int) -> Batch:
    return Batch(
        points=shapes["points"],
        rotation=shapes["rotation"],
        category=shapes["category"],
        parts=shapes["parts"],
        partners=partners_within(shapes["category"].cpu(), partners).to(shapes["points"].device),
        seed=0,
    )


def test_category(count: int, points: int, device: torch.device) -> Category:
    """What the scoring callbacks are given at the end of a test."""
    trainer = Trainer(accelerator="cpu", barebones=True)
    return Category("airplane", airplanes(count, points, device, "test"), PART_COUNTS["airplane"], "test", trainer)
