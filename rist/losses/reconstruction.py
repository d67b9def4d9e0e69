"""The loss of the paper's RIST."""

from typing import Any

import torch
from torch import Tensor

from rist.networks.base import RistNetwork
from rist.networks.oriented import OrientedRist
from rist.networks.registration import best_axis_fit, paired_descriptors
from vncore.batches import Batch
from vncore.distances import chamfer_distance, earth_movers_distance
from vncore.errors import InputError
from vncore.precision import full_precision
from vncore.training.loss import Loss

_FREE_DEFORMATION = 0.25
"""How far, in radii, a point may stray from the rigid fit at no cost. Less would stop parts reaching their place."""


def own_and_partners(partners: Tensor) -> Tensor:
    """`(B, 1 + P)`: each cloud itself, then its partners."""
    return torch.cat([torch.arange(len(partners), device=partners.device)[:, None], partners], dim=1)


@full_precision
def _stored_turns(rotations: Tensor, partners: Tensor) -> Tensor:
    return rotations.mT[:, None] @ rotations[partners]


class ReconstructionLoss(Loss):
    """Self- and cross-reconstruction (section 3.2). A weight of 0 drops its term. The defaults are the paper's.

    Args:
        mse: Weight of the self-reconstruction's mean squared error.
        emd: Weight of the self-reconstruction's earth mover's distance.
        self_chamfer: Weight of the self-reconstruction's Chamfer distance (table A1).
        cross_chamfer: Weight of the cross-reconstruction's Chamfer distance.
        squared_chamfer: Square the Chamfer distances.
        guide: Weight of a pull on cross-reconstructions that stray far from the pair's best rigid fit. The Chamfer
            distance alone cannot turn a reconstruction that has settled backwards or upside down.
        descriptor_weight: How much local shape counts when the cross Chamfer distance chooses nearest points.
        aligned: The stored shapes share one pose, as after `alignment.enabled`, which then stands in for the rigid fit.
    """

    def __init__(
        self,
        mse: float = 1000.0,
        emd: float = 1.0,
        self_chamfer: float = 0.0,
        cross_chamfer: float = 10.0,
        squared_chamfer: bool = False,
        guide: float = 0.0,
        descriptor_weight: float = 0.0,
        aligned: bool = False,
    ) -> None:
        weights = mse, emd, self_chamfer, cross_chamfer, guide
        if min(weights) < 0 or not any(weights):
            raise InputError("the loss's weights must not be negative, and one must be above 0")
        self.mse, self.emd, self.self_chamfer, self.cross_chamfer, self.guide = weights
        self.squared, self.descriptor_weight, self.aligned = squared_chamfer, descriptor_weight, aligned

    def accepts(self, network: Any) -> bool:
        return isinstance(network, RistNetwork) and not isinstance(network, OrientedRist)

    def __call__(self, network: RistNetwork, batch: Batch) -> dict[str, Tensor]:
        points, partners = batch["points"], batch["partners"]
        code = network.encode(points)
        onto = own_and_partners(partners if self.cross_chamfer or self.guide else partners[:, :0])
        shapes = code["shape"].index_select(0, onto.flatten()).unflatten(0, onto.shape)
        reconstructions = network.reconstruct(code["local"], shapes)
        own, crossed = reconstructions[:, 0], reconstructions[:, 1:].flatten(0, 1)
        terms = {}
        if self.mse:
            terms["mse"] = self.mse * (own - points).square().mean()
        if self.emd:
            terms["emd"] = self.emd * earth_movers_distance(own, points).mean()
        if self.self_chamfer:
            terms["self_chamfer"] = self.self_chamfer * chamfer_distance(own, points, self.squared).mean()
        turns = self._turns(batch) if self.guide or self.descriptor_weight else None
        if self.cross_chamfer:
            terms["cross_chamfer"] = self.cross_chamfer * self._to_partners(crossed, points, partners, turns)
        if turns is not None and self.guide:
            rigid = (points[:, None] @ turns).flatten(0, 1)
            strays = (crossed - rigid).norm(dim=-1)
            terms["guide"] = self.guide * (strays - _FREE_DEFORMATION).relu().mean()
        return terms

    def _turns(self, batch: Batch) -> Tensor:
        """`(B, P, 3, 3)`: `points @ turn` lies as the partner does."""
        if self.aligned:
            return _stored_turns(batch["rotation"], batch["partners"])
        return best_axis_fit(batch["points"], batch["partners"])

    def _to_partners(self, crossed: Tensor, points: Tensor, partners: Tensor, turns: Tensor | None) -> Tensor:
        """The mean Chamfer distance between the cross-reconstructions `(B P, N, 3)` and their partners."""
        targets = points[partners.flatten()]
        if turns is not None and self.descriptor_weight:
            own_hints, partner_hints = self.descriptor_weight * paired_descriptors(points, partners, turns)
            crossed, targets = torch.cat([crossed, own_hints], -1), torch.cat([targets, partner_hints], -1)
        return chamfer_distance(crossed, targets, self.squared).mean()
