"""The base of the orienters that are trained on pairs, and so settle on a frame of their own."""

import torch
from torch import Tensor

from vncore.network import Network
from vncore.ops.batch_norm import mean_over_processes
from vncore.precision import full_precision
from vncore.protocols import Orientation
from vncore.rotations import nearest_rotation

_FRAME_MOMENTUM = 0.05
"""The mean pose follows about the last 20 steps: enough to average shapes, and few enough to keep up with training."""
_FIRST_POSE_WEIGHT = 1e-3
"""An untrained network's frame is the identity, which the first batch outweighs."""


class TrackedOrienter(Network):
    """`forward` gives an orientation `(B, 3, 3)` in any frame. `orient` turns that into the training set's."""

    mean_pose: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean_pose", _FIRST_POSE_WEIGHT * torch.eye(3))

    @torch.no_grad()
    def track_frame(self, stored_poses: Tensor) -> None:
        """Follow the mean orientation `(B, 3, 3)` of training shapes in their stored pose. No loss uses it."""
        mean = mean_over_processes(stored_poses.mean(0).to(self.mean_pose.dtype))
        self.mean_pose.lerp_(mean, _FRAME_MOMENTUM)

    @full_precision
    def orient(self, points: Tensor) -> Orientation:
        upright = nearest_rotation(self.mean_pose.double()).mT.to(points.dtype)
        return Orientation((upright @ self(points))[:, None], points.new_ones(len(points), 1))
