"""Orienters to compare with."""

from torch import Tensor

from choir.networks.point_transformer import PointTransformer
from choir.networks.tracked import TrackedOrienter
from vncore.errors import require_positive
from vncore.neighbors import neighbor_graph
from vncore.network import Network
from vncore.precision import full_precision
from vncore.protocols import Orientation
from vncore.rotations import principal_frame


class PrincipalAxes(Network):
    """PCA, with each axis's sign taken from the cloud's skew. It needs no training."""

    def orient(self, points: Tensor) -> Orientation:
        return Orientation(principal_frame(points)[:, None], points.new_ones(len(points), 1))


class PlainPointTransformer(TrackedOrienter):
    """CHOIR's residual predictor alone, on the cloud as it is given: PT in the paper's table 8. It is not equivariant.

    Args:
        width: Its width; a multiple of 8.
        blocks: How many attention blocks it has.
        neighbors: A point's neighbours in them.
    """

    def __init__(self, width: int = 64, blocks: int = 4, neighbors: int = 16) -> None:
        super().__init__()
        require_positive(width=width, blocks=blocks, neighbors=neighbors)
        self.neighbors, self.predictor = neighbors, PointTransformer(width, blocks)

    @full_precision
    def forward(self, points: Tensor) -> Tensor:
        return self.predictor(points, 0.0, neighbor_graph(points, self.neighbors, weighted=False))
