"""Matchers that need no training."""

from torch import Tensor

from rist.networks.matching import nearest_correspondence
from vncore.network import Network
from vncore.protocols import Code, Correspondence


class NearestNeighbor(Network):
    """Each target point takes the nearest source point, as the shapes lie."""

    def encode(self, points: Tensor) -> Code:
        return {"points": points}

    def correspond(self, source: Code, target: Code) -> Correspondence:
        return nearest_correspondence(target["points"], source["points"])
