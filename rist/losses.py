"""The self-supervised losses of RIST."""

from typing import Any

import torch
from torch import Tensor

from rist.network import RistNetwork
from vncore.batches import Batch
from vncore.distances import chamfer_distance, earth_movers_distance
from vncore.errors import InputError
from vncore.training.loss import Loss


def own_and_partners(partners: Tensor) -> Tensor:
    """`(B, 1 + P)`: each cloud itself, then its partners."""
    return torch.cat([torch.arange(len(partners), device=partners.device)[:, None], partners], dim=1)


class ReconstructionLoss(Loss):
    """Self- and cross-reconstruction (section 3.2). A weight of 0 drops its term. The defaults are the paper's.

    Args:
        mse: Weight of the self-reconstruction's mean squared error.
        emd: Weight of the self-reconstruction's earth mover's distance.
        self_chamfer: Weight of the self-reconstruction's Chamfer distance (table A1).
        cross_chamfer: Weight of the cross-reconstruction's Chamfer distance.
        squared_chamfer: Square the Chamfer distances.
    """

    def __init__(
        self,
        mse: float = 1000.0,
        emd: float = 1.0,
        self_chamfer: float = 0.0,
        cross_chamfer: float = 10.0,
        squared_chamfer: bool = False,
    ) -> None:
        weights = mse, emd, self_chamfer, cross_chamfer
        if min(weights) < 0 or not any(weights):
            raise InputError("the loss's weights must not be negative, and one must be above 0")
        self.mse, self.emd, self.self_chamfer, self.cross_chamfer = weights
        self.squared = squared_chamfer

    def accepts(self, network: Any) -> bool:
        return isinstance(network, RistNetwork)

    def __call__(self, network: RistNetwork, batch: Batch) -> dict[str, Tensor]:
        points, partners = batch["points"], batch["partners"]
        code = network.encode(points)
        onto = own_and_partners(partners if self.cross_chamfer else partners[:, :0])
        reconstructions = network.reconstruct(code["local"], code["shape"][onto])
        own, crossed = reconstructions[:, 0], reconstructions[:, 1:].flatten(0, 1)
        terms = {}
        if self.mse:
            terms["mse"] = self.mse * (own - points).square().mean()
        if self.emd:
            terms["emd"] = self.emd * earth_movers_distance(own, points).mean()
        if self.self_chamfer:
            terms["self_chamfer"] = self.self_chamfer * chamfer_distance(own, points, self.squared).mean()
        if self.cross_chamfer:
            distances = chamfer_distance(crossed, points[partners.flatten()], self.squared)
            terms["cross_chamfer"] = self.cross_chamfer * distances.mean()
        return terms
