"""The loss of the segmenter."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor

from vncore.batches import Batch
from vncore.errors import InputError
from vncore.protocols import Segmenter
from vncore.training.loss import Loss

_UNLABELLED = -1


class SegmentationLoss(Loss):
    """Cross-entropy on part labels. It needs `data.train_labels`."""

    def accepts(self, network: Any) -> bool:
        return isinstance(network, Segmenter)

    def __call__(self, network: Segmenter, batch: Batch) -> dict[str, Tensor]:
        if "parts" not in batch:
            raise InputError("a segmenter trains on part labels: set data.train_labels")
        logits = network.segment(batch["points"], batch["category"]).flatten(0, 1)
        parts = batch["parts"].flatten()
        # The mean over no labelled point would be NaN.
        total = F.cross_entropy(logits, parts, ignore_index=_UNLABELLED, reduction="sum")
        return {"parts": total / (parts != _UNLABELLED).sum().clamp_min(1)}
