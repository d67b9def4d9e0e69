"""The paper's CHOIR network (sections 4.2 and 4.3)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn

from choir.networks.point_transformer import SHARED_CHANNELS, PointTransformer
from vncore.clouds import moment_vectors
from vncore.edge_conv import VNEdgeConv
from vncore.errors import InputError, require_positive
from vncore.layers import VNBlock, VNInvariant, VNLinear, mean_pool
from vncore.neighbors import neighbor_graph
from vncore.network import Network
from vncore.ops.batch_norm import mean_over_processes
from vncore.ops.linear import Linear
from vncore.precision import full_precision
from vncore.protocols import Orientation
from vncore.rotations import gram_schmidt, nearest_rotation

_FRAME_MOMENTUM = 0.05
"""The mean pose follows about the last 20 steps: enough to average shapes, and few enough to keep up with training."""
_FIRST_POSE_WEIGHT = 1e-3
"""An untrained network's frame is the identity, which the first batch outweighs."""


class Choir(Network):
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

    mean_pose: Tensor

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
        if width % SHARED_CHANNELS:
            raise InputError(f"width must be a multiple of {SHARED_CHANNELS}, not {width}")
        self.residual, self.moments = residual, moments
        self.neighbors, self.attention_neighbors = neighbors, attention_neighbors
        self.graph_options = weighted_neighbors, support_points
        self.edges = VNEdgeConv(3 if moments else 1, channels[0], cross=True)
        self.encoder = nn.Sequential(*(VNBlock(*pair) for pair in pairwise(channels)))
        if residual != "variant":
            self.hypothesizer = VNLinear(channels[-1], 2)
        if residual == "invariant":
            self.invariant = VNInvariant(channels[-1], channels[-1], width)
        if residual == "variant":
            self.flattened = Linear(3 * channels[-1], width)
        if residual != "none":
            self.predictor = PointTransformer(width, blocks)
        self.register_buffer("mean_pose", _FIRST_POSE_WEIGHT * torch.eye(3))

    @full_precision
    def forward(self, points: Tensor) -> Tensor:
        """The characteristic orientation `(B, 3, 3)`, in the frame that training happened to settle on."""
        vectors = moment_vectors(points) if self.moments else points[..., None]
        features = self.encoder(self.edges(vectors, neighbor_graph(points, self.neighbors, *self.graph_options)))
        if self.residual == "none":
            return self._hypothesis(mean_pool(features))
        graph = neighbor_graph(points, self.attention_neighbors, *self.graph_options)
        if self.residual == "variant":
            return self.predictor(points, self.flattened(features.flatten(-2)), graph)
        global_feature = mean_pool(features)
        hypothesis = self._hypothesis(global_feature)
        return self.predictor(points @ hypothesis.mT, self.invariant(features, global_feature), graph) @ hypothesis

    def _hypothesis(self, global_feature: Tensor) -> Tensor:
        return gram_schmidt(*self.hypothesizer(global_feature).unbind(-1))

    @torch.no_grad()
    def track_frame(self, stored_poses: Tensor) -> None:
        """Follow the mean orientation `(B, 3, 3)` of training shapes in their stored pose. No loss uses it."""
        mean = mean_over_processes(stored_poses.mean(0).to(self.mean_pose.dtype))
        self.mean_pose.lerp_(mean, _FRAME_MOMENTUM)

    @full_precision
    def orient(self, points: Tensor) -> Orientation:
        """The orientation in the training set's frame."""
        upright = nearest_rotation(self.mean_pose.double()).mT.to(points.dtype)
        return Orientation((upright @ self(points))[:, None], points.new_ones(len(points), 1))
