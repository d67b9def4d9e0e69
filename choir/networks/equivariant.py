"""The paper's CHOIR network (sections 4.2 and 4.3)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from torch import Tensor, nn

from choir.networks.point_transformer import PointTransformer
from choir.networks.tracked import TrackedOrienter
from vncore.clouds import MOMENT_VECTORS, moment_vectors
from vncore.edge_conv import VNEdgeConv
from vncore.errors import require_positive
from vncore.layers import VNBlock, VNInvariant, VNLinear, mean_pool
from vncore.neighbors import neighbor_graph
from vncore.ops.linear import Linear
from vncore.precision import full_precision
from vncore.rotations import gram_schmidt


class Axes(NamedTuple):
    """The first two rows `(B, 2, 3)` of an orientation, before they are made orthonormal."""

    hypothesis: Tensor
    final: Tensor


class Choir(TrackedOrienter):
    """An equivariant hypothesis, corrected by an invariant residual rotation. The sizes default to the paper's.

    Args:
        channels: Widths of the edge convolution and of the Vector Neuron blocks after it.
        neighbors: A point's neighbours in the edge convolution.
        residual: `invariant` is the paper's, `none` keeps the hypothesis, and `variant` is its Point Transformer*.
        width: Width of the Point Transformer; a multiple of 8.
        blocks: How many attention blocks it has.
        attention_neighbors: A point's neighbours in them.
        weighted_neighbors: Fade neighbours out with distance, so that rounding cannot change the result.
        support_points: Take neighbours from this many points only. Set it to `data.num_points` if that is under 1,024.
        moments: Give the encoder each point's images under the cloud's covariance too.
    """

    def __init__(
        self,
        channels: Sequence[int] = (21, 21, 42, 170),
        neighbors: int = 40,
        residual: Literal["invariant", "none", "variant"] = "invariant",
        width: int = 64,
        blocks: int = 4,
        attention_neighbors: int = 16,
        weighted_neighbors: bool = True,
        support_points: int | None = None,
        moments: bool = False,
    ) -> None:
        super().__init__()
        require_positive(channels=min(channels, default=0), neighbors=neighbors, width=width, blocks=blocks)
        require_positive(attention_neighbors=attention_neighbors, support_points=support_points)
        self.residual, self.moments = residual, moments
        self.neighbors, self.attention_neighbors = neighbors, attention_neighbors
        self.graph_options = weighted_neighbors, support_points
        self.edges = VNEdgeConv(MOMENT_VECTORS if moments else 1, channels[0], cross=True)
        self.encoder = nn.Sequential(*(VNBlock(*pair) for pair in pairwise(channels)))
        if residual != "variant":
            self.hypothesizer = VNLinear(channels[-1], 2)
        if residual == "invariant":
            self.invariant = VNInvariant(channels[-1], channels[-1], width)
        if residual == "variant":
            self.flattened = Linear(3 * channels[-1], width)
        if residual != "none":
            self.predictor = PointTransformer(width, blocks)

    @full_precision
    def forward(self, points: Tensor) -> Tensor:
        """The characteristic orientation `(B, 3, 3)`, in the frame that training settled on."""
        return gram_schmidt(*self.axes(points).final.unbind(1))

    @full_precision
    def axes(self, points: Tensor, mistakes: Tensor | None = None) -> Axes:
        """With rotations `mistakes` `(B, 3, 3)`, the residual must correct a hypothesis that is turned by them."""
        vectors = moment_vectors(points) if self.moments else points[..., None]
        features = self.encoder(self.edges(vectors, neighbor_graph(points, self.neighbors, *self.graph_options)))
        if self.residual == "none":
            return Axes(*[self.hypothesizer(mean_pool(features)).mT] * 2)
        graph = neighbor_graph(points, self.attention_neighbors, *self.graph_options)
        if self.residual == "variant":
            return Axes(*[self.predictor.axes(points, self.flattened(features.flatten(-2)), graph)] * 2)
        global_feature = mean_pool(features)
        hypothesis = believed = self.hypothesizer(global_feature).mT
        if mistakes is not None:
            # The invariant features must share the mistake, or they would give it away.
            global_feature, believed = mistakes @ global_feature, hypothesis.detach() @ mistakes.mT
        frame = gram_schmidt(*believed.unbind(1))
        residual = self.predictor.axes(points @ frame.mT, self.invariant(features, global_feature), graph)
        return Axes(hypothesis, residual @ frame)
