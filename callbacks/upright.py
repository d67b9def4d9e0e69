"""How far predicted poses lie from the stored ones. A net rotation is `canonical = stored @ rotation.mT`."""

import torch
from torch import Tensor

from vncore.rotations import angle_between

from .metrics import SummedMetric

UP_DEGREES, POSE_DEGREES = 10, 15


def up_error(net_rotations: Tensor) -> Tensor:
    """Degrees `(...)` between the predicted up and the stored +y, sign included."""
    up = net_rotations[..., 1, :].double()
    return torch.atan2(up[..., ::2].norm(dim=-1), up[..., 1]).rad2deg()


def pose_error(net_rotations: Tensor) -> Tensor:
    """Degrees `(...)` between the predicted pose and the stored one."""
    return angle_between(net_rotations, torch.eye(3, device=net_rotations.device).expand_as(net_rotations))


class Upright(SummedMetric):
    """The percentage of shapes that come out upright, and in their whole stored pose. No symmetry is allowed for."""

    higher_is_better = True

    def __init__(self) -> None:
        super().__init__(right=(2,), count=())

    def update(self, net_rotations: Tensor) -> None:
        within = up_error(net_rotations) <= UP_DEGREES, pose_error(net_rotations) <= POSE_DEGREES
        self.right += torch.stack(within).sum(1)
        self.count += len(net_rotations)

    def compute(self) -> dict[str, Tensor]:
        up, pose = 100 * self.right / self.count
        return {"up_within_10": up, "pose_within_15": pose}
