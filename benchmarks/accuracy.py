"""Part IoU of shipped models on rotated shapes, through the public API, and how well confidence marks mistakes.

python -m benchmarks.accuracy [one] [--model all] [--noise 0.02] [--cut 0.25]    one example
python -m benchmarks.accuracy several [--together] [--examples 10]               several, drawn at random
python -m benchmarks.accuracy suggest [--examples 10]                            suggested ones against random ones
"""

import argparse
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy.stats import mannwhitneyu, sem

import rist
from callbacks.corruption import corrupt
from callbacks.metrics import part_iou
from callbacks.transfer import ordered_pairs
from datamodules.module import ShapeDataModule
from vncore.training.acceleration import keep_freed_memory

CATEGORIES = ["airplane", "cap", "chair", "guitar", "laptop", "motorbike", "mug", "table", "car"]
SEVERAL = ["airplane", "chair", "motorbike"]
PART_STRIDE = 10
"""Each category's parts are numbered from a multiple of this, so that no two categories share a label."""


class Labelled(NamedTuple):
    shape: rist.EncodedShape
    parts: np.ndarray


def load(model: rist.MatchModel, category: str, options: argparse.Namespace) -> list[Labelled]:
    limits = {"val_shapes": options.shapes, "test_shapes": options.shapes}
    data = ShapeDataModule(root=options.root, categories=[category], eval_batch_size=10_000, **limits)
    data.setup("test" if options.split == "test" else "validate")
    (shapes,) = data.test_dataloader() if options.split == "test" else data.val_dataloader()
    if options.noise or options.cut:
        shapes = corrupt(shapes, options.noise, options.cut)
    parts = shapes["parts"].numpy() + PART_STRIDE * options.categories.index(category)
    return [Labelled(model.encode(points), own) for points, own in zip(shapes["points"].numpy(), parts, strict=True)]


def separation(confidence: np.ndarray, right: np.ndarray) -> float:
    """The chance that a right answer has a higher confidence than a wrong one: the area under the ROC curve."""
    if right.all() or not right.any():
        return np.nan
    return mannwhitneyu(confidence[right], confidence[~right]).statistic / right.sum() / (~right).sum()


class Tally:
    """The results of many transfers."""

    def __init__(self) -> None:
        self.results: list[rist.Transfer] = []
        self.right: list[np.ndarray] = []
        self.ious: list[float] = []

    def add(self, model: rist.MatchModel, examples: list[Labelled], targets: list[Labelled]) -> None:
        prepared = model.examples(*zip(*examples, strict=True))
        for shape, parts in targets:
            result = prepared.transfer(shape)
            both = torch.tensor(np.stack([result.labels, parts]))
            self.ious.append(100 * part_iou(both[:1], both[1:], int(both.max()) + 1)[0].item())
            self.results.append(result)
            self.right.append(result.labels == parts)

    def row(self) -> dict[str, str]:
        """A shape counts as wrong if it is in the worst quarter by its share of right labels."""
        accuracy = np.array([right.mean() for right in self.right])
        points = np.concatenate([result.confidence for result in self.results])
        shapes = np.array([result.shape_confidence for result in self.results])
        return {
            "targets": str(len(self.ious)),
            "IoU": f"{np.mean(self.ious):.1f}",
            "point AUC": f"{separation(points, np.concatenate(self.right)):.2f}",
            "shape AUC": f"{separation(shapes, accuracy > np.quantile(accuracy, 1 / 4)):.2f}",
            "right, confidence": f"{accuracy.mean():.2f}, {points.mean():.2f}",
            "flagged": f"{np.mean([not result.fits for result in self.results]):.0%}",
        }


def score(category: str, options: argparse.Namespace) -> dict[str, str]:
    """One example, over ordered pairs."""
    model, tally = rist.load(options.model or category), Tally()
    shapes = load(model, category, options)
    for source, target in ordered_pairs(len(shapes), options.pairs).tolist():
        tally.add(model, [shapes[source]], [shapes[target]])
    return tally.row()


def one(options: argparse.Namespace) -> Iterator[dict[str, str]]:
    return (score(category, options) for category in options.categories)


def draws(shapes: list[Labelled], options: argparse.Namespace) -> list[tuple[list[Labelled], list[Labelled]]]:
    """Examples, and targets that are not among them."""
    orders = (np.random.default_rng(seed).permutation(len(shapes)) for seed in range(options.draws))
    shuffled = ([shapes[row] for row in order] for order in orders)
    return [(own[: options.examples], own[options.examples :][: options.targets]) for own in shuffled]


def several(options: argparse.Namespace) -> Iterator[dict[str, str]]:
    models = [rist.load(options.model or (None if options.together else name)) for name in options.categories]
    drawn = [draws(load(model, name, options), options) for model, name in zip(models, options.categories, strict=True)]
    for model, own in zip(models, drawn, strict=True):
        tally = Tally()
        for number, (examples, targets) in enumerate(own):
            pooled = [example for other in drawn for example in other[number][0]]
            tally.add(model, pooled if options.together else examples, targets)
        yield tally.row()


def suggest(options: argparse.Namespace) -> Iterator[dict[str, str]]:
    """The shapes are dealt into `draws` collections. In each, both choices label targets that are not examples.

    One odd example moves a score by several points, so no shape is in two collections, and each few targets get
    random examples of their own.
    """
    for category in options.categories:
        model, random = rist.load(options.model or category), np.random.default_rng(0)
        shapes, scores = load(model, category, options), []
        for rows in np.array_split(random.permutation(len(shapes)), options.draws):
            suggested, by_chance = Tally(), Tally()
            chosen = rows[model.suggest([shapes[row].shape for row in rows], options.examples)]
            targets = random.permutation(np.setdiff1d(rows, chosen))[: options.targets]
            suggested.add(model, [shapes[row] for row in chosen], [shapes[row] for row in targets])
            for few in np.split(targets, range(options.examples, len(targets), options.examples)):
                drawn = random.choice(np.setdiff1d(rows, few), options.examples, replace=False)
                by_chance.add(model, [shapes[row] for row in drawn], [shapes[row] for row in few])
            scores.append([np.mean(suggested.ious), np.mean(by_chance.ious)])
        ours, chance = np.transpose(scores)
        gain = f"{np.mean(ours - chance):+.1f}, {sem(ours - chance):.1f}"
        yield {"suggested": f"{ours.mean():.1f}", "random": f"{chance.mean():.1f}", "gain, standard error": gain}


TASKS = {"one": one, "several": several, "suggest": suggest}


def parse(args: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", nargs="?", choices=TASKS, default="one")
    parser.add_argument("--root", help="ShapeNetPart; downloaded by default")
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--model", help="each category's own model by default")
    parser.add_argument("--categories", nargs="+", help="with --model all, any of ShapeNetPart's sixteen")
    parser.add_argument("--shapes", type=int, help="at most this many of each category")
    parser.add_argument("--noise", type=float, default=0.0)
    parser.add_argument("--cut", type=float, default=0.0)
    parser.add_argument("--pairs", type=int, default=1000, help="with one example")
    parser.add_argument("--examples", type=int, default=10, help="of each category")
    parser.add_argument("--together", action="store_true", help="give the default model all categories' examples")
    parser.add_argument("--draws", type=int, default=10, help="of the examples; for suggest, how many collections")
    parser.add_argument("--targets", type=int, default=15, help="for each draw")
    options = parser.parse_args(args)
    options.categories = options.categories or (CATEGORIES if options.task == "one" else SEVERAL)
    return options


def main(args: list[str] | None = None) -> None:
    options = parse(args)
    keep_freed_memory()
    for category, row in zip(options.categories, TASKS[options.task](options), strict=True):
        if category == options.categories[0]:
            print("| category |", " | ".join(row), "|\n|" + "---|" * (len(row) + 1))
        print("|", " | ".join([category, *row.values()]), "|", flush=True)


if __name__ == "__main__":
    main()
