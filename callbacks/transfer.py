"""Scores a matcher by the part labels and keypoints that it carries between shapes."""

from typing import Any

import torch
from lightning.pytorch import LightningModule, Trainer
from torch import Tensor

from vncore.errors import InputError, require_positive
from vncore.ops.threads import infer_in_threads
from vncore.protocols import Correspondence, Matcher, select_shapes
from vncore.voting import label_shares

from . import figures
from .corruption import corrupt
from .encoded import EncodedShapes
from .metrics import PCK_THRESHOLDS, KeypointPCK, PartIoU
from .scorer import Category, Scorer, Scores


def ordered_pairs(count: int, limit: int | None) -> Tensor:
    """`(P, 2)`: every ordered pair of different shapes, or a fixed sample that uses all shapes equally often."""
    generator = torch.Generator().manual_seed(0)
    total = count * (count - 1)
    numbers = torch.arange(min(limit or total, total))
    order = torch.randperm(count, generator=generator)
    steps = 1 + torch.randperm(max(count - 1, 0), generator=generator)
    return torch.stack([order[numbers % count], order[(numbers + steps[numbers // count]) % count]], dim=1)


def transferred_parts(match: Correspondence, parts: Tensor, part_count: int) -> Tensor:
    """The target's labels; `part_count` where its source points have none."""
    return label_shares(match, torch.where(parts < 0, part_count, parts), part_count + 1).argmax(-1)


class TransferScorer(Scorer):
    """Part-transfer IoU and keypoint PCK, whichever the data has labels for. Each shape is encoded once.

    Args:
        val_pairs: Ordered pairs scored in each category in validation: a fixed sample, or all if null.
        test_pairs: The same for testing.
        noise: Standard deviation of Gaussian noise added to every shape, in radii of the shape.
        cut: The share of every shape that a random plane cuts away. Keypoints are then not scored.
    """

    protocol = Matcher

    def __init__(
        self, val_pairs: int | None = 200, test_pairs: int | None = None, noise: float = 0.0, cut: float = 0.0
    ) -> None:
        super().__init__()
        require_positive(val_pairs=val_pairs, test_pairs=test_pairs)
        if noise < 0 or not 0 <= cut < 0.9:
            raise InputError("transfer.noise must not be negative, and transfer.cut must lie between 0 and 0.9")
        self.limits, self.noise, self.cut = {"val": val_pairs, "test": test_pairs}, noise, cut

    def headline(self, trainer: Trainer, module: LightningModule) -> str | None:
        shapes = trainer.datamodule.splits["val"]  # type: ignore[attr-defined]
        for labels, metric in ((shapes.parts, "val/iou"), (shapes.keypoints, "val/pck_auc")):
            if labels is not None:
                labelled = torch.from_numpy(shapes.category[(labels >= 0).any(1)])
                if (labelled.bincount() > 1).any():
                    return metric
        return None

    def score(self, network: Any, category: Category) -> Scores:
        if self.noise or self.cut:
            category.shapes = corrupt(category.shapes, self.noise, self.cut)
        part_pairs, keypoint_pairs = (self._pairs(category, labels) for labels in ("parts", "keypoints"))
        if not len(part_pairs) and not len(keypoint_pairs):
            return {}
        encoded = EncodedShapes(network, category.shapes["points"], torch.cat([part_pairs, keypoint_pairs]))
        scores = _part_scores(encoded, category, part_pairs) if len(part_pairs) else {}
        return scores | (_keypoint_scores(encoded, category, keypoint_pairs) if len(keypoint_pairs) else {})

    def _pairs(self, category: Category, labels: str) -> Tensor:
        if labels not in category.shapes:
            return torch.zeros(0, 2, dtype=torch.long)
        labelled = (category.shapes[labels] >= 0).any(1).nonzero()[:, 0].cpu()
        return labelled[ordered_pairs(len(labelled), self.limits[category.split])]

    def draw(self, network: Any, categories: list[Category], metrics: dict[str, float]) -> None:
        trainer, split = categories[0].trainer, categories[0].split
        rows = [_transfer_panels(network, category) for category in categories if len(category) > 1]
        figures.publish_clouds(trainer, f"{split}_transfer", rows)
        curves = {
            category.name: [metrics[f"{split}/pck@{threshold:.2f}/{category.name}"] for threshold in PCK_THRESHOLDS]
            for category in categories
            if f"{split}/pck_auc/{category.name}" in metrics
        }
        if curves:
            figures.publish_pck(trainer, f"{split}_pck", curves)


def _part_scores(encoded: EncodedShapes, category: Category, pairs: Tensor) -> Scores:
    parts, iou = category.shapes["parts"], PartIoU(category.part_count).to(encoded.device)

    def transfer(chunk: Tensor) -> tuple[Tensor, Tensor]:
        sources, targets = chunk.T
        return transferred_parts(encoded.correspond(sources, targets), parts[sources], iou.part_count), parts[targets]

    chunks = category.share(pairs, encoded.pairs_at_once, "Part transfer")
    for predicted, truth in infer_in_threads(transfer, chunks, encoded.device):
        iou.update(predicted, truth)
    scores = iou.compute()
    scores["pairs"] = scores.pop("count")
    return scores


def _keypoint_scores(encoded: EncodedShapes, category: Category, pairs: Tensor) -> Scores:
    keypoints, pck = category.shapes["keypoints"], KeypointPCK().to(encoded.device)

    def transfer(chunk: Tensor) -> tuple[Tensor, Tensor]:
        sources, targets = chunk.T
        rows = keypoints[sources]
        moved = encoded.correspond(targets, sources).indices.gather(1, rows.clamp_min(0))
        return torch.where(rows < 0, -1, moved), targets

    chunks = category.share(pairs, encoded.pairs_at_once, "Keypoint transfer")
    for moved, targets in infer_in_threads(transfer, chunks, encoded.device):
        pck.update(moved, keypoints[targets], category.stored_points(targets))
    scores = pck.compute()
    scores["keypoints"] = scores.pop("count")
    return scores if scores["keypoints"] else {}


def _transfer_panels(network: Any, category: Category) -> list[figures.Panel]:
    """The first two shapes, matched as they were given and drawn in their stored pose."""
    code = network.encode(category.shapes["points"][:2])
    match = network.correspond(select_shapes(code, slice(0, 1)), select_shapes(code, slice(1, 2)))
    source, target = category.stored_points(slice(0, 2))
    colors = figures.position_colors(source)
    panels = [
        figures.Panel(f"{category.name}: source", source, colors),
        figures.Panel("target, by match", target, colors[match.indices[0]]),
    ]
    if "parts" in category.shapes:
        parts = category.shapes["parts"]
        transferred = transferred_parts(match, parts[:1], category.part_count)[0]
        panels += [
            figures.Panel("source parts", source, figures.label_colors(parts[0])),
            figures.Panel("transferred parts", target, figures.label_colors(transferred)),
            figures.Panel("true parts", target, figures.label_colors(parts[1])),
        ]
    return panels
