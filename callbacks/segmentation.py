"""Scores a part segmenter, on aligned and on rotated shapes."""

from typing import Any, ClassVar

import torch

from vncore.errors import InputError
from vncore.protocols import Segmenter
from vncore.training.scoring import COUNT, Measure, ShapeData

from . import figures
from .metrics import PartIoU, part_iou
from .scorer import Category, Scorer, Scores


class SegmentationScorer(Scorer):
    """Class and instance mIoU by the lenient rule. The `_aligned` figures take the shapes in their stored pose.

    After training on aligned shapes they are I/I, and the plain ones I/SO(3). After `data.rotate_train` the plain
    ones are SO(3)/SO(3).
    """

    protocol = Segmenter
    measures: ClassVar = {"shapes": COUNT} | dict.fromkeys(
        ("class_miou", "class_miou_aligned", "instance_miou", "instance_miou_aligned"),
        Measure(higher_is_better=True, uses_labels=True),
    )

    def selecting_metric(self, network: Any, data: ShapeData) -> str | None:
        if not isinstance(network, Segmenter):
            return None
        # Choose under the poses seen in training, so that rotated shapes stay unseen for I/SO(3).
        return "instance_miou" if data.rotate_train else "instance_miou_aligned"

    def score(self, network: Any, category: Category) -> Scores:
        shapes, device = category.shapes, category.shapes["points"].device
        if "parts" not in shapes:
            raise InputError("a segmenter is scored on part labels, and this data has none")
        scores = {"shapes": torch.tensor(len(category))}
        for pose, points in (("", shapes["points"]), ("_aligned", category.stored_points(slice(None)))):
            iou = PartIoU(category.part_count).to(device)
            rows = torch.arange(len(category), device=device)
            for chunk in category.share(rows, 32 if device.type == "cuda" else 2, "Segmentation"):
                predicted = network.segment(points[chunk], shapes["category"][chunk]).argmax(-1)
                labels = predicted.clamp_max(category.part_count), shapes["parts"][chunk]
                iou.update(*labels)
                category.record_shapes(chunk, **{f"miou{pose}": 100 * part_iou(*labels, category.part_count)[1]})
            scores[f"class_miou{pose}"] = iou.compute()["iou_lenient"]
        return scores

    def summarize(self, scores: dict[str, Scores]) -> dict[str, float]:
        total = sum(values["shapes"] for values in scores.values())
        return {
            f"instance_miou{pose}": float(sum(v[f"class_miou{pose}"] * v["shapes"] for v in scores.values()) / total)
            for pose in ("", "_aligned")
        }

    def draw(self, network: Any, categories: list[Category], metrics: dict[str, float]) -> None:
        rows = []
        for category in categories:
            shapes, stored = category.shapes, category.stored_points(slice(0, 1))[0]
            predicted = network.segment(shapes["points"][:1], shapes["category"][:1]).argmax(-1)[0]
            labels = {f"{category.name}: predicted": predicted, "true": shapes["parts"][0]}
            rows.append([figures.Panel(title, stored, figures.label_colors(parts)) for title, parts in labels.items()])
        figures.publish_clouds(categories[0].trainer, f"{categories[0].split}_segmentation", rows)
