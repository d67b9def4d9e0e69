"""The loss of the segmenter."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor

from vncore.batches import Batch
from vncore.errors import InputError
from vncore.protocols import Segmenter
from vncore.training.loss import Loss


class SegmentationLoss(Loss):
    """Cross-entropy on part labels. It needs `data.train_labels`."""

    def accepts(self, network: Any) -> bool:
        return isinstance(network, Segmenter)

    def __call__(self, network: Segmenter, batch: Batch) -> dict[str, Tensor]:
        if "parts" not in batch:
            raise InputError("a segmenter trains on part labels: set data.train_labels")
        logits, parts = network.segment(batch["points"], batch["category"]).flatten(0, 1), batch["parts"].flatten()
        return {
            "parts": F.cross_entropy(logits, parts, ignore_index=-1, reduction="sum") / (parts >= 0).sum().clamp_min(1)
        }
