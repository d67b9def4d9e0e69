"""A small classifier of points, fitted to several labelled examples.

A match treats all features alike. A classifier learns from the examples which of them tell their parts apart.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rist.networks.pair_fit import SAME_POSE_TRACE
from rist.transfer.encoded import EncodedShape
from rist.transfer.voting import Opinion, distinct_labels
from vncore.inference.runner import as_array
from vncore.protocols import Correspondence

_FEWEST_EXAMPLES, _MOST_LABELS = 4, 32
"""With fewer examples it adds nothing to their votes, and with more labels it would need more steps."""
_WIDTH, _GAIN = 96, 3.0
_STEPS, _BATCH, _RATE, _DECAY = 300, 384, 0.015, 0.1
_MOMENTUM, _SECOND_MOMENT, _EPSILON = 0.9, 0.999, 1e-8
_NOISE = 0.12
"""Added to each feature in training. It is about how much a feature differs between two shapes' matching points."""
_SIZE_POWER = -0.3
"""A point counts by its part's size to this power, so that small parts are learned too."""


class PartClassifier:
    """Fitted to `features` `(N, D)` and `labels` `(N,)` in `range(label_count)`, in a time that N hardly changes."""

    def __init__(self, features: Tensor, labels: Tensor, label_count: int) -> None:
        # In an order of their own, so that neither the examples' order nor their rows' changes the batches.
        order = features.square().sum(1).argsort().cpu()
        self._center, generator = features.mean(0), torch.Generator().manual_seed(0)
        sizes = pairwise([features.shape[1], _WIDTH, _WIDTH, label_count])
        # Each layer's last row is its bias.
        layers = [(2 * torch.rand(i + 1, o, generator=generator, dtype=torch.float32) - 1) / i**0.5 for i, o in sizes]
        rows = order[torch.randint(len(order), (_STEPS, _BATCH), generator=generator)].to(features.device)
        with torch.inference_mode(False), torch.enable_grad():
            self._layers = [layer.to(features, copy=True).requires_grad_() for layer in layers]
            weights = (labels.bincount(minlength=label_count) + 1).to(features.dtype) ** _SIZE_POWER
            moments = [features.new_zeros(2, *layer.shape) for layer in layers]
            for step, batch in enumerate(rows, 1):
                noise = torch.randn(_BATCH, features.shape[1], generator=generator, dtype=torch.float32).to(features)
                loss = F.cross_entropy(self._logits(features[batch] + _NOISE * noise), labels[batch], weights)
                _adam_step(self._layers, torch.autograd.grad(loss, self._layers), moments, step)

    @torch.no_grad()
    def __call__(self, features: Tensor) -> Tensor:
        """`(M, L)`: each label's probability."""
        return self._logits(features).softmax(1)

    def _logits(self, features: Tensor) -> Tensor:
        values = _GAIN * (features - self._center)
        for depth, layer in enumerate(self._layers):
            values = torch.addmm(layer[-1], F.silu(values) if depth else values, layer[:-1])
        return values


@torch.no_grad()
def _adam_step(layers: Sequence[Tensor], gradients: Sequence[Tensor], moments: Sequence[Tensor], step: int) -> None:
    """AdamW, at a rate that falls to 0. torch's optimisers import its compiler, which takes longer than the fit."""
    rate = _RATE * (1 - (step - 1) / _STEPS)
    for layer, gradient, (mean, squares) in zip(layers, gradients, moments, strict=True):
        mean.lerp_(gradient, 1 - _MOMENTUM)
        spread = (squares.lerp_(gradient.square(), 1 - _SECOND_MOMENT) / (1 - _SECOND_MOMENT**step)).sqrt_() + _EPSILON
        layer.mul_(1 - rate * _DECAY).addcdiv_(mean, spread, value=-rate / (1 - _MOMENTUM**step))


class Classifiers:
    """One for each kind among the examples, fitted when a target first needs it.

    Examples are of one kind if they are of the same one of `groups`, and the matcher does not name them differently.
    """

    def __init__(self, shapes: Sequence[EncodedShape], labels: Sequence[np.ndarray], groups: Sequence[int]) -> None:
        self._shapes, self._labels, self._groups = shapes, labels, groups
        self._fitted: dict[tuple[int, int], tuple[np.ndarray, PartClassifier] | None] = {}

    def opinion(self, closest: int, target: EncodedShape, match: Correspondence) -> Opinion | None:
        """On a target, given its `match` with example number `closest`."""
        if match.features is None or match.rotation is None:
            return None
        # Features belong to each shape's likeliest pose, so they compare only if the match kept both.
        if np.sum(self._shapes[closest].upright @ as_array(match.rotation[0]) * target.upright) < SAME_POSE_TRACE:
            return None
        key = self._groups[closest], self._shapes[closest].kind
        if key not in self._fitted:
            self._fitted[key] = self._fit(*key)
        fitted = self._fitted[key]
        return fitted and Opinion(fitted[0], fitted[1](match.features[0]))

    def _fit(self, group: int, kind: int) -> tuple[np.ndarray, PartClassifier] | None:
        rows = [
            row
            for row, shape in enumerate(self._shapes)
            if self._groups[row] == group and (not kind or shape.kind in (0, kind))
        ]
        names, numbers = distinct_labels([self._labels[row] for row in rows])
        if len(rows) < _FEWEST_EXAMPLES or len(names) > _MOST_LABELS:
            return None
        features = torch.cat([self._shapes[row].code["features"][0] for row in rows])
        return names, PartClassifier(features, torch.tensor(numbers, device=features.device), len(names))
