"""The paper's RIST network (sections 3.1 and 3.3)."""

from collections.abc import Sequence
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from rist.networks.base import RistNetwork
from rist.networks.decoders import DECODERS
from rist.networks.landmarks import Landmarks
from rist.networks.matching import nearest_correspondence
from rist.networks.transforms import Frames, LocalShapeTransform
from vncore.clouds import moment_vectors
from vncore.edge_conv import VNDGCNN
from vncore.errors import InputError, require_positive
from vncore.layers import VNInvariant, mean_pool
from vncore.ops.linear import Linear
from vncore.precision import full_precision
from vncore.protocols import Code, Correspondence


class Rist(RistNetwork):
    """Needs neither labels nor aligned shapes. The defaults are the paper's network.

    Args:
        edge_channels: Widths of the edge convolutions.
        channels: C, the width of the point features and of the global descriptor Z.
        descriptor_channels: C', the width of a local shape descriptor.
        hidden: H, the width of the MLP that gives the transforms.
        neighbors: k, a point's neighbours in an edge convolution.
        dynamic_graph: Search neighbours again, in feature space, at each layer.
        pyramid: Join all layers' outputs, not just the last one's.
        weighted_neighbors: Fade neighbours out with distance, so that rounding cannot change the result.
        support_points: Take neighbours from this many points only. Set it to `data.num_points` if that is under 2,048.
        batch_norm: Batch norm in the encoder.
        layer_norm: LayerNorm in the MLP.
        moments: Give the encoder each point's images under the cloud's covariance too.
        landmarks: How many learned landmark vectors are added to Z. The frames are then made from them.
        frames: How many orthonormal frames are added to Z. The MLP also sees each point's coordinates in them.
        decoder: `vn` is the paper's, `skip` learns sooner, and `mlp` is not equivariant.
        transform: `local` is the paper's. `global` drops the point features, and `uv` maps points to a sphere.
        matching: By reconstructed `positions` (algorithm 1), or by the `transforms` themselves (appendix J).
    """

    def __init__(
        self,
        edge_channels: Sequence[int] = (21, 21, 42, 85),
        channels: int = 170,
        descriptor_channels: int = 42,
        hidden: int = 1020,
        neighbors: int = 20,
        dynamic_graph: bool = True,
        pyramid: bool = True,
        weighted_neighbors: bool = False,
        support_points: int | None = None,
        batch_norm: bool = True,
        layer_norm: bool = False,
        moments: bool = False,
        landmarks: int = 0,
        frames: int = 0,
        decoder: Literal["vn", "skip", "mlp"] = "vn",
        transform: Literal["local", "global", "uv"] = "local",
        matching: Literal["positions", "transforms"] = "positions",
    ) -> None:
        super().__init__()
        require_positive(channels=channels, descriptor_channels=descriptor_channels, hidden=hidden, neighbors=neighbors)
        require_positive(edge_channels=min(edge_channels, default=0), support_points=support_points)
        if min(landmarks, frames) < 0:
            raise InputError("landmarks and frames must not be negative")
        self.moments, self.local_features, self.matching = moments, transform != "global", matching
        self.encoder = VNDGCNN(
            edge_channels,
            channels,
            neighbors,
            dynamic_graph,
            pyramid,
            weighted_neighbors,
            support_points,
            batch_norm,
            in_channels=3 if moments else 1,
        )
        self.landmarks = Landmarks(landmarks) if landmarks else None
        self.frames = Frames(landmarks or channels, frames) if frames else None
        self.coordinates = Linear(3 * frames, hidden, bias=False) if frames else None
        global_channels = channels + landmarks + 3 * frames
        self.invariant = VNInvariant(channels if self.local_features else 1, global_channels, hidden, batch_norm)
        self.transform = LocalShapeTransform(
            hidden, global_channels, descriptor_channels, layer_norm, transform == "uv"
        )
        self.decoder = DECODERS[decoder](descriptor_channels)

    @full_precision
    def encode(self, points: Tensor) -> Code:
        features = self.encoder(moment_vectors(points) if self.moments else points[..., None])
        vectors = [mean_pool(features)]
        if self.landmarks:
            vectors.append(self.landmarks(points))
        if self.frames:
            vectors.append(self.frames(vectors[-1]))
        global_descriptor = torch.cat(vectors, dim=-1)
        invariants = self.invariant(features if self.local_features else points[..., None], global_descriptor)
        if self.coordinates:
            invariants = invariants + self.coordinates(points @ vectors[-1])
        local = self.transform(invariants)
        if self.matching == "transforms" and not self.training:
            embedding = {"transforms": F.normalize(self.transform.embed(local), dim=-1)}
        else:
            embedding = {}
        return {"points": points, "local": local, "shape": self.transform.contract(global_descriptor), **embedding}

    @full_precision
    def reconstruct(self, local: Tensor, shapes: Tensor) -> Tensor:
        return super().reconstruct(local, shapes)

    def decode(self, descriptors: Tensor) -> Tensor:
        return self.decoder(descriptors.unflatten(-1, (3, -1)))[..., 0]

    def correspond(self, source: Code, target: Code) -> Correspondence:
        if self.matching == "transforms":
            return nearest_correspondence(target["transforms"], source["transforms"])
        on_source = self.reconstruct(target["local"], source["shape"][:, None])[:, 0]
        return nearest_correspondence(on_source, source["points"])
