"""Orienters that need no training."""

from torch import Tensor

from vncore.network import Network
from vncore.protocols import Orientation
from vncore.rotations import principal_frame


class PrincipalAxes(Network):
    """PCA, with each axis's sign taken from the cloud's skew."""

    def orient(self, points: Tensor) -> Orientation:
        return Orientation(principal_frame(points)[:, None], points.new_ones(len(points), 1))
