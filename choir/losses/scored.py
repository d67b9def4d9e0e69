"""The loss of the scored orienter."""

from typing import Any

import torch
from torch import Tensor

from choir.losses.lessons import poses_met_in_use, truth_shares
from choir.losses.pair import in_stored_pose
from choir.networks.scored import POSES, ScoredChoir
from vncore.batches import Batch
from vncore.clouds import to_unit_spread
from vncore.precision import full_precision, uncompiled
from vncore.rotations import matrix_to_rotvec, principal_frame, rotvec_to_matrix
from vncore.training.loss import Loss

_NEAR_SHARE = 0.6
"""Of the examples, those that are nearly right, as two of the three rounds of `orient` are."""


class ScoredLoss(Loss):
    """Shows aligned shapes in known poses: cross-entropy on the nearest cube rotation, plus its correction's error.

    Args:
        correction: Weight of the correction's error, in radians.
        wobble: Standard deviation, in radians an axis, of the poses that are near a cube rotation.
    """

    def __init__(self, correction: float = 4.0, wobble: float = 0.08) -> None:
        self.correction, self.wobble = correction, wobble

    def accepts(self, network: Any) -> bool:
        return isinstance(network, ScoredChoir)

    def __call__(self, network: ScoredChoir, batch: Batch) -> dict[str, Tensor]:
        aligned = to_unit_spread(in_stored_pose(batch["points"], batch["rotation"]))
        views, targets, errors = self._examples(aligned, network.cube, batch)
        log_probabilities, corrections = network(views)
        return {
            "pose": -(targets * log_probabilities).sum(-1).mean(),
            "correction": self.correction * (targets * (corrections - errors).norm(dim=-1)).sum(-1).mean(),
        }

    @uncompiled
    @full_precision
    def _examples(self, aligned: Tensor, cube: Tensor, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Turned clouds, and for each cube rotation its share of the truth and the rotation vector that it lacks."""
        count, device = len(aligned), aligned.device
        generator = torch.Generator(device).manual_seed(batch["seed"])
        lots = torch.rand(count, 1, 1, generator=generator, device=device)
        near = rotvec_to_matrix(self.wobble * torch.randn(count, 3, generator=generator, device=device))
        poses = poses_met_in_use(principal_frame(aligned), near, lots, _NEAR_SHARE, generator)
        poses = poses @ cube[torch.randint(POSES, (count,), generator=generator, device=device)]
        lacking = poses[:, None] @ cube.mT
        return aligned @ poses, truth_shares(lacking), matrix_to_rotvec(lacking)
