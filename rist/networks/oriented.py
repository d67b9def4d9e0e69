"""RIST behind an orienter: the local shape transform works in the canonical frame."""

import torch
from torch import Tensor, nn

from choir.networks.loading import frozen_orienter
from rist.networks.base import RistNetwork
from rist.networks.canonical_encoder import CanonicalEncoder
from rist.networks.descriptors import descriptors, local_moments
from vncore.clouds import to_unit_spread
from vncore.errors import require_positive
from vncore.neighbors import nearest_neighbors, spread_rows
from vncore.network import Network
from vncore.ops.linear import Linear
from vncore.precision import full_precision
from vncore.protocols import Code, Correspondence

_FIT_POINTS = 192
_HALF_CONFIDENCE_COST = 0.3
_POSED = ("positions", "descriptors", "local", "shape")


class OrientedRist(RistNetwork):
    """Turns each shape upright, deforms each onto the other, and matches by position and local shape.

    Training uses no labels, but relies on training shapes that are aligned with each other.

    Args:
        orienter: A shipped orienter's name or a checkpoint. Its weights become part of this network's checkpoints.
        width: Width of the PointNet.
        hidden: H, the size of a point's local vector.
        channels: The size of the global descriptor.
        descriptor_channels: The size of a local shape descriptor, and the decoder's width.
        poses: How many of each shape's likely poses a match chooses among.
        fit_weight: How much the fit of two poses counts against the orienter's log-probabilities.
        descriptor_weight: How much local shape counts against position in a match.
        voters: How many source points vote on a target point's label.
        smoothing: How many target points pool their votes.
    """

    def __init__(
        self,
        orienter: Network | str,
        width: int = 128,
        hidden: int = 48,
        channels: int = 24,
        descriptor_channels: int = 64,
        poses: int = 3,
        fit_weight: float = 8.0,
        descriptor_weight: float = 0.7,
        voters: int = 8,
        smoothing: int = 16,
    ) -> None:
        super().__init__()
        require_positive(width=width, hidden=hidden, channels=channels, descriptor_channels=descriptor_channels)
        require_positive(poses=poses, voters=voters, smoothing=smoothing)
        self.orienter = frozen_orienter(orienter)
        self.init_args["orienter"] = self.orienter.network
        self.poses, self.fit_weight, self.descriptor_weight = poses, fit_weight, descriptor_weight
        self.voters, self.smoothing = voters, smoothing
        self.encoder = CanonicalEncoder(width, hidden, channels, descriptor_channels)
        self.decoder = nn.Sequential(
            nn.ReLU(), Linear(descriptor_channels, descriptor_channels), nn.ReLU(), Linear(descriptor_channels, 3)
        )

    def decode(self, descriptors: Tensor) -> Tensor:
        return self.decoder(descriptors)

    @full_precision
    def encode(self, points: Tensor) -> Code:
        """The shape in each of its likely poses, which lie along the second axis."""
        rotations, probabilities = (values[:, : self.poses] for values in self.orienter.network.orient(points))
        cloud = to_unit_spread(points)
        moments = local_moments(cloud, cloud)
        posed = []
        for rotation in rotations.unbind(1):
            positions, surroundings = cloud @ rotation.mT, descriptors(moments, rotation)
            posed.append((positions, surroundings, *self.encoder(positions, surroundings)))
        # Votes are pooled along a surface, and not across the gap to another part.
        place = torch.cat([cloud, descriptors(moments) / 2], dim=-1)
        return {
            "rotation": rotations[:, 0],
            "probabilities": probabilities,
            "neighbors": nearest_neighbors(place, place, self.smoothing).indices,
            **{name: torch.stack(values, 1) for name, values in zip(_POSED, zip(*posed, strict=True), strict=True)},
        }

    def correspond(self, source: Code, target: Code) -> Correspondence:
        pose_confidence, *choices = self._choose_poses(source, target)
        pairs = torch.arange(len(pose_confidence), device=pose_confidence.device)
        first, second = (
            {name: code[name][pairs, choice] for name in _POSED}
            for code, choice in zip((source, target), choices, strict=True)
        )
        first_on_second = self.reconstruct(first["local"], second["shape"][:, None])[:, 0]
        second_on_first = self.reconstruct(second["local"], first["shape"][:, None])[:, 0]
        # One distance adds up how far apart two points lie on the source, on the target, and in local shape.
        candidates, costs = nearest_neighbors(
            torch.cat([second_on_first, second["positions"], self.descriptor_weight * second["descriptors"]], dim=-1),
            torch.cat([first["positions"], first_on_second, self.descriptor_weight * first["descriptors"]], dim=-1),
            self.voters,
        )
        confidence = pose_confidence[:, None] * 0.5 ** (costs[..., 0] / _HALF_CONFIDENCE_COST).square()
        return Correspondence(candidates[..., 0], confidence, candidates, target["neighbors"])

    def _choose_poses(self, source: Code, target: Code) -> tuple[Tensor, Tensor, Tensor]:
        """The pair of poses that is likeliest, given also how well the shapes overlap in it, and its probability."""

        def sketch(code: Code) -> Tensor:
            rows = spread_rows(code["positions"].shape[2], _FIT_POINTS, code["positions"].device)
            return torch.cat([code["positions"][:, :, rows], code["descriptors"][:, :, rows] / 2], dim=-1)

        first, second = sketch(source), sketch(target)
        distances = torch.cdist(first.flatten(1, 2), second.flatten(1, 2))
        distances = distances.view(-1, *first.shape[1:3], *second.shape[1:3])
        misfit = distances.amin(4).mean(2) + distances.amin(2).mean(3)
        prior = source["probabilities"][:, :, None] * target["probabilities"][:, None]
        posterior = (prior.log() - self.fit_weight * misfit).flatten(1).softmax(1)
        probability, best = posterior.max(1)
        return probability * prior.sum((1, 2)).clamp_max(1), best // prior.shape[2], best % prior.shape[2]
