"""Matchers that need no training."""

from torch import Tensor

from choir.networks.loading import frozen_orienter
from rist.networks.matching import nearest_correspondence
from vncore.network import Network
from vncore.protocols import Code, Correspondence, shares_source


class NearestNeighbor(Network):
    """Each target point takes the nearest source point.

    Args:
        orienter: What turns each shape upright first: a shipped orienter's name, a checkpoint, or a network such as
            `PrincipalAxes`. Without one the shapes are matched as they lie.
    """

    def __init__(self, orienter: Network | str | None = None) -> None:
        super().__init__()
        self.orienter = None if orienter is None else frozen_orienter(orienter)
        self.init_args["orienter"] = self.orienter and self.orienter.network

    def encode(self, points: Tensor) -> Code:
        if self.orienter is not None:
            points = points @ self.orienter.network.orient(points).rotations[:, 0].mT
        return {"points": points}

    @shares_source
    def correspond(self, source: Code, target: Code) -> Correspondence:
        return nearest_correspondence(target["points"], source["points"])
