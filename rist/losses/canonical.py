"""The loss of RIST behind an orienter."""

from typing import Any

import torch
from torch import Tensor

from rist.losses.reconstruction import own_and_partners
from rist.networks.descriptors import descriptors, local_moments
from rist.networks.oriented import OrientedRist
from vncore.batches import Batch
from vncore.clouds import to_unit_spread
from vncore.distances import chamfer_distance
from vncore.errors import require_positive
from vncore.neighbors import gather_rows, nearest_neighbors
from vncore.precision import full_precision, uncompiled
from vncore.rotations import rotvec_to_matrix
from vncore.training.loss import Loss

SMOOTHED_NEIGHBORS = 8
"""How many points round each one should be displaced as it is."""


class CanonicalLoss(Loss):
    """Self- and cross-reconstruction in the training set's frame, for `OrientedRist`.

    Args:
        points: How many points of each cloud are reconstructed. All of them shape the local descriptors.
        descriptor_weight: How much local shape counts when the Chamfer distance chooses nearest points.
        smoothness: Weight of the squared difference between the displacements of neighbouring points.
        wobble: Standard deviation, in radians an axis, of a small turn that stands for the orienter's error.
    """

    def __init__(
        self, points: int = 256, descriptor_weight: float = 0.6, smoothness: float = 1.5, wobble: float = 0.025
    ) -> None:
        require_positive(points=points)
        self.points, self.descriptor_weight = points, descriptor_weight
        self.smoothness, self.wobble = smoothness, wobble

    def accepts(self, network: Any) -> bool:
        return isinstance(network, OrientedRist)

    def __call__(self, network: OrientedRist, batch: Batch) -> dict[str, Tensor]:
        partners = batch["partners"]
        cloud = self._upright(batch["points"], batch)
        positions = cloud[:, : self.points]
        surroundings = descriptors(local_moments(positions, cloud))
        local, shape = network.encoder(positions, surroundings)
        reconstructions = network.reconstruct(local, shape[own_and_partners(partners)]).to(positions.dtype)
        own, crossed = reconstructions[:, 0], reconstructions[:, 1:]
        hints = self.descriptor_weight * surroundings
        hinted = torch.cat([crossed, hints[:, None].expand(-1, partners.shape[1], -1, -1)], dim=-1).flatten(0, 1)
        displacements = (crossed - positions[:, None]).transpose(1, 2)
        neighbors = nearest_neighbors(positions, positions, SMOOTHED_NEIGHBORS + 1).indices[..., 1:]
        around = gather_rows(displacements, neighbors)
        return {
            "self": (own - positions).square().sum(-1).mean(),
            "cross": chamfer_distance(hinted, torch.cat([positions, hints], dim=-1)[partners.flatten()]).mean(),
            "smoothness": self.smoothness * (around - displacements[:, :, None]).square().sum(-1).mean(),
        }

    @uncompiled
    @full_precision
    def _upright(self, points: Tensor, batch: Batch) -> Tensor:
        generator = torch.Generator(points.device).manual_seed(batch["seed"])
        turns = self.wobble * torch.randn(len(points), 3, generator=generator, device=points.device, dtype=points.dtype)
        return to_unit_spread(points) @ batch["rotation"].mT @ rotvec_to_matrix(turns)
