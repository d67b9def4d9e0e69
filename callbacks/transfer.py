"""Scores a matcher by the part labels and keypoints that it carries between shapes."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import torch
from torch import Tensor

from vncore.errors import InputError, require_positive
from vncore.neighbors import farthest_rows, gather_rows
from vncore.ops.threads import infer_in_threads
from vncore.protocols import Correspondence, Matcher, select_shapes
from vncore.training.scoring import COUNT, Measure, ShapeData
from vncore.voting import label_shares

from . import figures
from .corruption import corrupt
from .encoded import EncodedShapes
from .metrics import PCK_THRESHOLDS, KeypointPCK, Means, dual_alignment, keypoint_errors, part_iou, pck_name
from .scorer import Category, Scorer, Scores

_IOU = ("iou", "iou_lenient")
_TABLED_THRESHOLDS = (0.05, 0.1)
_DETECTIONS = 10
"""Keypoints for the Dual Alignment Score, as many as in table A6 of the RIST paper."""
_LARGEST_CUT = 0.9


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
    labels = torch.where(parts < 0, part_count, parts)
    if match.candidates is None and match.neighbors is None:  # one vote needs no counting
        return labels.gather(1, match.indices)
    return label_shares(match, labels, part_count + 1).argmax(-1)


class TransferScorer(Scorer):
    """Part-transfer IoU, and keypoint PCK and DAS, whichever the data has labels for. Each shape is encoded once.

    Args:
        val_pairs: Ordered pairs scored in each category in validation: a fixed sample, or all if null.
        test_pairs: The same for testing.
        noise: Standard deviation of Gaussian noise added to every shape, in radii of the shape.
        cut: The share of every shape that a random plane cuts away. Keypoints are then not scored.
    """

    protocol = Matcher
    measures: ClassVar = {
        **dict.fromkeys(("pairs", "keypoints"), COUNT),
        **dict.fromkeys((*_IOU, "pck_auc", "das"), Measure(higher_is_better=True, uses_labels=True)),
        **{
            pck_name(limit): Measure(higher_is_better=True, uses_labels=True, tabled=limit in _TABLED_THRESHOLDS)
            for limit in PCK_THRESHOLDS
        },
    }

    def __init__(
        self, val_pairs: int | None = 200, test_pairs: int | None = None, noise: float = 0.0, cut: float = 0.0
    ) -> None:
        super().__init__()
        require_positive(val_pairs=val_pairs, test_pairs=test_pairs)
        if noise < 0 or not 0 <= cut < _LARGEST_CUT:
            raise InputError(f"transfer.noise must not be negative, and transfer.cut must lie in [0, {_LARGEST_CUT})")
        self.limits, self.noise, self.cut = {"val": val_pairs, "test": test_pairs}, noise, cut

    def selecting_metric(self, network: Any, data: ShapeData) -> str | None:
        shapes = data.splits["val"]
        for labels, metric in ((shapes.parts, "iou"), (shapes.keypoints, "pck_auc")):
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
            category.name: [metrics[f"{split}/{pck_name(threshold)}/{category.name}"] for threshold in PCK_THRESHOLDS]
            for category in categories
            if f"{split}/pck_auc/{category.name}" in metrics
        }
        if curves:
            figures.publish_pck(trainer, f"{split}_pck", curves)


def _each_pair(
    score: Callable[[Tensor, Tensor], Tensor], width: int, category: Category, pairs: Tensor, chunks: Iterable[Tensor]
) -> tuple[Tensor, Tensor]:
    """This process's `chunks` of `pairs`, and the `width` numbers that `score` gives for each source and target."""
    points = category.shapes["points"]
    # Written into place: small results that are kept would pin the large freed blocks between them.
    values, own = points.new_empty(len(pairs), width, dtype=torch.float64), torch.zeros(len(pairs), dtype=torch.bool)
    for rows, found in infer_in_threads(lambda rows: (rows, score(*pairs[rows].T)), chunks, points.device):
        values[rows], own[rows] = found, True
    return pairs[own], values[own]


def _part_scores(encoded: EncodedShapes, category: Category, pairs: Tensor) -> Scores:
    parts, part_count = category.shapes["parts"], category.part_count

    def score(sources: Tensor, targets: Tensor) -> Tensor:
        predicted = transferred_parts(encoded.correspond(sources, targets), parts[sources], part_count)
        return 100 * torch.stack(part_iou(predicted, parts[targets], part_count), dim=1)

    chunks = category.share_chunks(encoded.chunks(pairs), "Part transfer")
    own, values = _each_pair(score, len(_IOU), category, pairs, chunks)
    scores, means = dict(zip(_IOU, values.T, strict=True)), Means(*_IOU).to(parts.device)
    means.update(**scores)
    category.record_pairs(*own.T, **scores)
    return means.compute() | {"pairs": torch.tensor(len(pairs))}


def _keypoint_scores(encoded: EncodedShapes, category: Category, pairs: Tensor) -> Scores:
    keypoints, stored = category.shapes["keypoints"], category.stored_points(slice(None))
    annotated = gather_rows(stored, keypoints.clamp_min(0)).masked_fill(keypoints[..., None] < 0, torch.nan)
    detections = farthest_rows(stored, _DETECTIONS)

    def score(sources: Tensor, targets: Tensor) -> Tensor:
        on_target, rows = encoded.correspond(targets, sources).indices, keypoints[sources]
        moved = on_target.gather(1, rows.clamp_min(0)).masked_fill(rows < 0, -1)
        errors = keypoint_errors(moved, keypoints[targets], stored[targets])
        here = gather_rows(stored[sources], detections[sources])
        there = gather_rows(stored[targets], on_target.gather(1, detections[sources]))
        alignment = dual_alignment(torch.stack([here, there], 1), annotated[torch.stack([sources, targets], 1)])
        return torch.cat([100 * alignment[:, None], errors], dim=1)

    chunks = category.share_chunks(encoded.chunks(pairs.flip(1)), "Keypoint transfer")
    own, values = _each_pair(score, 1 + keypoints.shape[1], category, pairs, chunks)
    alignment, errors = values[:, 0], values[:, 1:].to(stored.dtype)
    pck, means = KeypointPCK().to(stored.device), Means("das").to(stored.device)
    pck.update(errors)
    means.update(das=alignment[~alignment.isnan()])
    counts = (~errors.isnan()).sum(1)
    correct = {pck_name(limit): 100 * (errors <= limit).sum(1) / counts for limit in _TABLED_THRESHOLDS}
    category.record_pairs(*own.T, keypoints=counts, **correct, das=alignment)
    scores = pck.compute() | means.compute()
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
