"""The paper's RIST network (sections 3.1 and 3.3)."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from rist.networks.base import RistNetwork
from rist.networks.decoders import DECODERS
from rist.networks.matching import nearest_correspondence
from rist.networks.parts import Encoder, GlobalVectors, Transform
from vncore.clouds import moment_vectors
from vncore.errors import require_positive
from vncore.layers import VNInvariant, mean_pool
from vncore.ops.linear import Linear
from vncore.precision import full_precision
from vncore.protocols import Code, Correspondence, shares_source

_CPU_POINTS = 1 << 13
"""Reconstructed at a time, so that they stay in the cache."""


class Rist(RistNetwork):
    """Needs neither labels nor aligned shapes. The defaults are the paper's network.

    Args:
        channels: C, the width of the point features and of the global descriptor Z.
        descriptor_channels: C', the width of a local shape descriptor.
        hidden: H, the width of the MLP that gives the transforms.
        encoder: From points to their features.
        global_vectors: What is added to Z.
        transform: From a point's features to its local shape transform.
        decoder: From descriptors to points. `vn` is the paper's, `skip` learns sooner, and `mlp` is not equivariant.
        matching: By reconstructed `positions` (algorithm 1), or by the `transforms` themselves (appendix J).
    """

    def __init__(
        self,
        channels: int = 170,
        descriptor_channels: int = 42,
        hidden: int = 1020,
        encoder: Encoder = Encoder(),  # noqa: B008
        global_vectors: GlobalVectors = GlobalVectors(),  # noqa: B008
        transform: Transform = Transform(),  # noqa: B008
        decoder: Literal["vn", "skip", "mlp"] = "vn",
        matching: Literal["positions", "transforms"] = "positions",
    ) -> None:
        super().__init__()
        require_positive(channels=channels, descriptor_channels=descriptor_channels, hidden=hidden)
        self.moments, self.local_features, self.matching = encoder.moments, transform.kind != "global", matching
        self.encoder = encoder.build(channels)
        self.landmarks, self.frames = global_vectors.build(channels)
        self.coordinates = Linear(3 * global_vectors.frames, hidden, bias=False) if self.frames else None
        point_channels, global_channels = channels if self.local_features else 1, channels + global_vectors.count
        self.invariant = VNInvariant(point_channels, global_channels, hidden, encoder.batch_norm)
        self.transform = transform.build(hidden, global_channels, descriptor_channels)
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

    @shares_source
    def correspond(self, source: Code, target: Code) -> Correspondence:
        if self.matching == "transforms":
            return nearest_correspondence(target["transforms"], source["transforms"])
        shapes = source["shape"][:, None]
        local = target["local"].reshape(len(shapes), -1, target["local"].shape[2])
        parts = local.split(_CPU_POINTS if local.is_cpu else local.shape[1], dim=1)
        on_source = torch.cat([self.reconstruct(part, shapes)[:, 0] for part in parts], dim=1)
        return nearest_correspondence(on_source.view_as(target["points"]), source["points"])
