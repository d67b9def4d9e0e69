"""The loss of the paper's CHOIR."""

from typing import Any

from torch import Tensor

from choir.networks.tracked import TrackedOrienter
from vncore.batches import Batch
from vncore.precision import full_precision
from vncore.training.loss import Loss


@full_precision
def in_stored_pose(rows: Tensor, rotation: Tensor) -> Tensor:
    return rows @ rotation.mT


class PairLoss(Loss):
    """Equation 7: the two clouds of a pair should get one orientation, once their known rotations are undone.

    Pairs of different shapes need a training set whose shapes are aligned with each other. Same-instance pairs do not.
    """

    def accepts(self, network: Any) -> bool:
        return isinstance(network, TrackedOrienter)

    def __call__(self, network: TrackedOrienter, batch: Batch) -> dict[str, Tensor]:
        poses = in_stored_pose(network(batch["points"]), batch["rotation"])
        if network.training:
            network.track_frame(poses)
        differences = poses[:, None] - poses[batch["partners"]]
        return {"pair": differences.square().sum((-2, -1)).mean()}
