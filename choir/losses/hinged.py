"""The loss of the second opinion on hinged objects."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from choir.losses.pair import in_stored_pose
from choir.networks.hinged import HingedChoir, with_rival
from choir.networks.pose_search import same_up
from vncore.batches import Batch
from vncore.clouds import to_unit_spread
from vncore.precision import uncompiled
from vncore.rotations import rotvec_to_matrix
from vncore.training.loss import Loss

_WOBBLE = 0.012
"""In radians an axis. It hides that the orienter finds the true pose more precisely than its rival."""


class HingedLoss(Loss):
    """Cross-entropy on which plate of an aligned shape is its base. The heading need not be known."""

    def accepts(self, network: Any) -> bool:
        return isinstance(network, HingedChoir)

    @uncompiled
    def __call__(self, network: HingedChoir, batch: Batch) -> dict[str, Tensor]:
        clouds, orienter = to_unit_spread(in_stored_pose(batch["points"], batch["rotation"])), network.orienter.network
        with torch.no_grad():
            verdict = orienter(clouds)
        scores, poses = verdict.log_probabilities, rotvec_to_matrix(verdict.corrections) @ orienter.cube
        ups = with_rival((scores + same_up(orienter.cube)[0].log()).argmax(1), scores, poses)[1]
        generator = torch.Generator(clouds.device).manual_seed(batch["seed"])
        ups = F.normalize(ups + _WOBBLE * torch.randn(ups.shape, generator=generator, device=ups.device), dim=2)
        return {"base": F.softplus(-network(clouds, ups)).mean()}
