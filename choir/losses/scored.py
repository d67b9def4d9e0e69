"""The loss of the scored orienter."""

from typing import Any

import roma
import torch
from torch import Tensor

from choir.losses.pair import in_stored_pose
from choir.networks.scored import POSES, ScoredChoir
from vncore.batches import Batch
from vncore.clouds import to_unit_spread
from vncore.precision import full_precision
from vncore.rotations import principal_frame, random_rotations
from vncore.training.loss import Loss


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
        views, targets, errors = self._examples(aligned, network.cube, batch["seed"])
        log_probabilities, corrections = network(views)
        return {
            "pose": -(targets * log_probabilities).sum(-1).mean(),
            "correction": self.correction * (targets * (corrections - errors).norm(dim=-1)).sum(-1).mean(),
        }

    @torch.compiler.disable
    @full_precision
    def _examples(self, aligned: Tensor, cube: Tensor, seed: int) -> tuple[Tensor, Tensor, Tensor]:
        """Turned clouds, and for each cube rotation its share of the truth and the rotation vector that it lacks."""
        count, device = len(aligned), aligned.device
        generator = torch.Generator(device).manual_seed(seed)
        lots = torch.rand(count, 1, 1, generator=generator, device=device)
        # The frames met in use: principal frames at first, then nearly right ones. A few uniform ones cover the rest.
        near = roma.rotvec_to_rotmat(self.wobble * torch.randn(count, 3, generator=generator, device=device))
        far = torch.where(lots < 0.9, principal_frame(aligned).mT, random_rotations(count, generator))
        poses = (
            torch.where(lots < 0.6, near, far)
            @ cube[torch.randint(POSES, (count,), generator=generator, device=device)]
        )
        lacking = poses[:, None] @ cube.mT
        targets = (8 * lacking.diagonal(dim1=-2, dim2=-1).sum(-1)).softmax(-1)
        return aligned @ poses, targets, roma.rotmat_to_rotvec(lacking)
