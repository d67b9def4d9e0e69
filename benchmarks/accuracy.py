"""Part-transfer IoU of shipped models through the public API, and how well their confidence marks mistakes.

python -m benchmarks.accuracy --root SHAPENETPART [--model all] [--noise 0.02] [--cut 0.25]
"""

import argparse

import numpy as np
import torch
from scipy.stats import mannwhitneyu

import rist
from callbacks.corruption import corrupt
from callbacks.metrics import FLIP_DEGREES, part_iou
from callbacks.orientation import SYMMETRIES, turns_about_up
from callbacks.transfer import ordered_pairs
from datamodules.module import ShapeDataModule
from vncore.rotations import angle_between
from vncore.training.acceleration import keep_freed_memory

CATEGORIES = ["airplane", "cap", "chair", "guitar", "laptop", "motorbike", "mug", "table", "car"]


def separation(confidence: np.ndarray, right: np.ndarray) -> str:
    """The chance that a right answer has a higher confidence than a wrong one: the area under the ROC curve."""
    if right.all() or not right.any():
        return ""
    return f"{mannwhitneyu(confidence[right], confidence[~right]).statistic / right.sum() / (~right).sum():.2f}"


def score(category: str, options: argparse.Namespace) -> list[str]:
    data = ShapeDataModule(root=options.root, categories=[category], test_shapes=options.shapes, eval_batch_size=10_000)
    data.setup("test")
    (shapes,) = data.test_dataloader()
    if options.noise or options.cut:
        shapes = corrupt(shapes, options.noise, options.cut)
    model, parts = rist.load(options.model or category), shapes["parts"]
    encoded = [model.encode(points) for points in shapes["points"]]

    pairs, ious, confidence, right = ordered_pairs(len(encoded), options.pairs).tolist(), [], [], []
    for number, (source, target) in enumerate(pairs):
        labels = model.transfer_labels(encoded[source], parts[source], encoded[target])
        ious.append(part_iou(labels[None], parts[target][None], int(parts.max()) + 1)[0].item())
        if number < 200:
            confidence.append(model.match(encoded[source], encoded[target]).confidence.numpy())
            right.append((labels == parts[target]).numpy())

    poses = torch.cat([shape.code["rotation"] for shape in encoded]) @ shapes["rotation"].mT
    upright = angle_between(poses[:, None], turns_about_up(SYMMETRIES.get(category, 1))).amin(1) <= FLIP_DEGREES
    pose_confidence = torch.cat([shape.code["probabilities"][:, 0] for shape in encoded])
    return [
        category,
        str(len(pairs)),
        f"{100 * np.mean(ious):.1f}",
        separation(np.concatenate(confidence), np.concatenate(right)),
        f"{int((~upright).sum())} of {len(upright)}",
        separation(pose_confidence.numpy(), upright.numpy()),
    ]


def parse(args: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", help="ShapeNetPart; downloaded by default")
    parser.add_argument("--model", help="each category's own model by default")
    parser.add_argument("--categories", nargs="+", default=CATEGORIES)
    parser.add_argument("--pairs", type=int, default=1000)
    parser.add_argument("--shapes", type=int, help="at most this many of each category")
    parser.add_argument("--noise", type=float, default=0.0)
    parser.add_argument("--cut", type=float, default=0.0)
    return parser.parse_args(args)


def main() -> None:
    options = parse()
    keep_freed_memory()
    print("| category | pairs | IoU | match AUC | wrong poses | pose AUC |\n|---|---|---|---|---|---|")
    for category in options.categories:
        print("|", " | ".join(score(category, options)), "|", flush=True)


if __name__ == "__main__":
    main()
