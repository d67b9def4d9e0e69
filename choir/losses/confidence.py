"""The loss that calibrates an orienter's confidence."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from choir.losses.pair import in_stored_pose
from choir.networks.panel import ChoirPanel
from vncore.batches import Batch
from vncore.precision import uncompiled
from vncore.training.loss import Loss

_UPRIGHT, _FACING = math.cos(math.radians(10)), math.cos(math.radians(15))


class ConfidenceLoss(Loss):
    """Cross-entropy on whether the pose came out right. It must see shapes that the orienters did not train on."""

    def accepts(self, network: Any) -> bool:
        return isinstance(network, ChoirPanel)

    @uncompiled
    def __call__(self, network: ChoirPanel, batch: Batch) -> dict[str, Tensor]:
        recognition, evidence = network.examine(batch["points"])
        net = in_stored_pose(recognition.orientation.rotations[:, 0], batch["rotation"])
        is_up, is_facing = net[:, 1, 1] > _UPRIGHT, net[:, 0, 0] > _FACING
        up, heading = network.calibration(evidence)
        counted = evidence.fronted * is_up * batch.get("heading_known", torch.ones_like(is_up))
        return {
            "up": F.binary_cross_entropy_with_logits(up, is_up.to(up)).float(),
            "heading": F.binary_cross_entropy_with_logits(heading, is_facing.to(up), counted).float(),
        }
