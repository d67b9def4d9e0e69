"""Metrics: pure functions, and thin torchmetrics classes that add them up over batches and processes."""

from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from vncore.ops.constants import constant
from vncore.rotations import angle_between, chordal_mean

PCK_THRESHOLDS = tuple(step / 100 for step in range(26))
"""In bounding-box diagonals."""
FLIP_DEGREES = 45
"""A pose this far from the mean is nearer to a quarter turn of it."""
CLOSE_DEGREES = 10
_FOLD_STARTS, _FOLD_ROUNDS = 16, 3
"""How many rotations are tried as the first mean of a folded set, and how often that mean is then refined."""


class SummedMetric(Metric):
    """A metric whose state is float64 sums. A process that saw nothing adds zeros, so no rank ever waits."""

    full_state_update = False

    def __init__(self, **shapes: tuple[int, ...]) -> None:
        super().__init__()
        for name, shape in shapes.items():
            self.add_state(name, torch.zeros(shape, dtype=torch.float64), dist_reduce_fx="sum")
        self._update_count = 1  # an idle rank is not a mistake to warn of

    def __getattr__(self, name: str) -> Any:
        return super().__getattr__(name)


class Means(SummedMetric):
    """The mean of each named score `(n,)` over the shapes or pairs of one category."""

    def __init__(self, *names: str) -> None:
        super().__init__(totals=(len(names),), count=())
        self.names = names

    def update(self, **scores: Tensor) -> None:
        self.totals += torch.stack([scores[name].sum() for name in self.names])
        self.count += len(scores[self.names[0]])

    def compute(self) -> dict[str, Tensor]:
        return dict(zip(self.names, self.totals / self.count, strict=True))


def part_iou(predicted: Tensor, truth: Tensor, part_count: int) -> tuple[Tensor, Tensor]:
    """Strict and lenient mean IoU `(B,)` of labels `(B, N)`. Points whose true label is -1 do not count.

    Strict averages over the parts in the prediction or the truth. Lenient scores a part absent from both as 1.
    A predicted label of `part_count` stands for "no part".
    """
    size = part_count + 1
    cells = torch.where(truth < 0, part_count, truth) * size + predicted
    counts = torch.zeros(len(truth), size * size, dtype=torch.float64, device=truth.device)
    confusion = counts.scatter_add_(1, cells, counts.new_ones(()).expand_as(cells)).view(-1, size, size)[:, :-1]
    shared = confusion.diagonal(dim1=1, dim2=2)
    union = confusion.sum(2) + confusion.sum(1)[:, :-1] - shared
    total, present = (shared / union.clamp_min(1)).sum(1), (union > 0).sum(1)
    return total / present.clamp_min(1), (total + part_count - present) / part_count


class PartIoU(SummedMetric):
    """Mean IoU in percent, over the pairs or shapes of one category."""

    higher_is_better = True

    def __init__(self, part_count: int) -> None:
        super().__init__(totals=(2,), count=())
        self.part_count = part_count

    def update(self, predicted: Tensor, truth: Tensor) -> None:
        self.totals += torch.stack(part_iou(predicted, truth, self.part_count)).sum(1)
        self.count += len(truth)

    def compute(self) -> dict[str, Tensor]:
        strict, lenient = 100 * self.totals / self.count
        return {"iou": strict, "iou_lenient": lenient, "count": self.count}


def keypoint_errors(transferred: Tensor, truth: Tensor, stored_points: Tensor) -> Tensor:
    """Distances between transferred and true rows `(B, K)` of the targets `(B, N, 3)`, in bounding-box diagonals.

    Column k is semantic id k, and -1 marks a missing keypoint, whose error is NaN. The targets must lie in their
    stored pose.
    """
    diagonal = (stored_points.amax(1) - stored_points.amin(1)).norm(dim=-1, keepdim=True)
    shapes = torch.arange(len(truth), device=truth.device)[:, None]
    errors = (stored_points[shapes, transferred] - stored_points[shapes, truth]).norm(dim=-1) / diagonal
    return errors.masked_fill((transferred < 0) | (truth < 0), torch.nan)


def pck_name(threshold: float) -> str:
    return f"pck@{threshold:.2f}"


class KeypointPCK(SummedMetric):
    """The percentage of pooled keypoint errors within each threshold, and the normalised area under that curve."""

    higher_is_better = True

    def __init__(self) -> None:
        super().__init__(correct=(len(PCK_THRESHOLDS),), count=())

    def update(self, errors: Tensor) -> None:
        """From `keypoint_errors`."""
        self.correct += (errors.reshape(-1, 1) <= constant(PCK_THRESHOLDS, errors)).sum(0)
        self.count += (~errors.isnan()).sum()

    def compute(self) -> dict[str, Tensor]:
        curve = 100 * self.correct / self.count
        values = {pck_name(threshold): value for threshold, value in zip(PCK_THRESHOLDS, curve, strict=True)}
        return {**values, "pck_auc": torch.trapezoid(curve) / (len(curve) - 1), "count": self.count}


def dual_alignment(detected: Tensor, annotated: Tensor) -> Tensor:
    """The Dual Alignment Score `(B,)`, from 0 to 1, of keypoints `(B, 2, D, 3)` detected on both shapes of each pair.

    `annotated` `(B, 2, K, 3)` holds their true keypoints by semantic id, NaN where missing. Only ids that both shapes
    have count, and a pair with none scores NaN. The score is the mean of two shares: of detections whose nearest true
    keypoint has one id on both shapes, and of true keypoints whose nearest detection has one number on both.
    """
    shared = ~annotated.isnan().any(-1).any(1)
    distances = (detected[:, :, :, None] - annotated[:, :, None]).norm(dim=-1)
    distances = distances.masked_fill(~shared[:, None, None], torch.inf)
    same_id, same_number = (torch.eq(*distances.argmin(dim).unbind(1)) for dim in (3, 2))
    return (same_id.double().mean(1) + (same_number & shared).sum(1) / shared.sum(1)) / 2


def wrong_edges(neighbors: Tensor, expected: Tensor) -> Tensor:
    """`(B,)`: how many of the rows `(B, N, k)` are not among their point's expected ones."""
    return (neighbors[..., None] != expected[..., None, :]).all(-1).sum((1, 2))


def angles_to_mean(rotations: Tensor) -> Tensor:
    """Degrees `(..., K)` between rotations `(..., K, 3, 3)` and their chordal mean."""
    return angle_between(rotations, chordal_mean(rotations)[..., None, :, :])


def rotation_spread(rotations: Tensor) -> Tensor:
    """The RMS of those angles: equations 1 and 2 of the CHOIR paper."""
    return angles_to_mean(rotations).square().mean(-1).sqrt()


def fold_symmetry(rotations: Tensor, group: Tensor) -> Tensor:
    """Turn each of `(..., K, 3, 3)` by the member of `group` `(G, 3, 3)` that brings it nearest to the others.

    The rotations are `canonical = stored @ rotation.mT`, and the group acts on the stored shape.
    """
    options = rotations.double()[..., None, :, :] @ group.to(rotations.device).double()

    def nearest_to(reference: Tensor) -> Tensor:
        best = (options * reference[..., None, None, :, :]).sum((-2, -1)).argmax(-1)
        return options.take_along_dim(best[..., None, None, None], dim=-3)[..., 0, :, :]

    # Start from one that is like most others: the plain mean of a symmetric set is arbitrary.
    starts = rotations[..., :_FOLD_STARTS, :, :].double()
    likeness = torch.einsum("...kgxy,...jxy->...kgj", options, starts).amax(-2).sum(-2)
    folded = nearest_to(starts.take_along_dim(likeness.argmax(-1)[..., None, None, None], -3)[..., 0, :, :])
    for _ in range(_FOLD_ROUNDS):
        folded = nearest_to(chordal_mean(folded))
    return folded


class Stability(SummedMetric):
    """The spread of one shape's net rotations `(B, K, 3, 3)` in degrees, averaged over the shapes."""

    higher_is_better = False

    def __init__(self, group: Tensor) -> None:
        super().__init__(totals=(2,), count=())
        self.group = group

    def update(self, net_rotations: Tensor) -> None:
        both = torch.stack([net_rotations.double(), fold_symmetry(net_rotations, self.group)])
        self.totals += rotation_spread(both).sum(1)
        self.count += len(net_rotations)

    def compute(self) -> dict[str, Tensor]:
        plain, symmetric = self.totals / self.count
        return {"stability": plain, "stability_symmetric": symmetric}


class Consistency(SummedMetric):
    """The spread of the net rotations of a category's `size` shapes, in degrees. Each shape fills its own slot."""

    def __init__(self, size: int, group: Tensor) -> None:
        super().__init__(rotations=(size, 3, 3), seen=(size,))
        self.group = group

    def update(self, slots: Tensor, net_rotations: Tensor) -> None:
        self.rotations[slots] = net_rotations.double()
        self.seen[slots] = 1

    def compute(self) -> dict[str, Tensor]:
        rotations = self.rotations[self.seen > 0]
        angles = angles_to_mean(rotations)
        return {
            "consistency": rotation_spread(rotations),
            "consistency_symmetric": rotation_spread(fold_symmetry(rotations, self.group)),
            "consistency_median": angles.quantile(0.5),
            f"within_{CLOSE_DEGREES}": 100 * (angles <= CLOSE_DEGREES).double().mean(),
            "flips": (angles > FLIP_DEGREES).double().sum(),
        }
