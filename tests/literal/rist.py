"""RIST with every point's C' x C transform formed."""

import torch
import torch.nn.functional as F
from torch import Tensor

from rist.losses import ReconstructionLoss
from rist.networks.equivariant import Rist
from tests.literal.layers import invariant, run, vn_dgcnn
from tests.literal.operators import chamfer_distance, nearest_neighbors
from vncore.batches import Batch
from vncore.clouds import moment_vectors
from vncore.distances import earth_movers_distance


def encode(network: Rist, points: Tensor) -> tuple[Tensor, Tensor]:
    """The transforms `(B, N, C', C)` and the global descriptor Z `(B, 3, C)`."""
    features = vn_dgcnn(network.encoder, moment_vectors(points) if network.moments else points[..., None])
    descriptor = features.mean(1)
    if network.frames:
        frames = network.frames(descriptor)
        descriptor = torch.cat([descriptor, frames], -1)
    invariants = invariant(network.invariant, features if network.local_features else points[..., None], descriptor)
    if network.coordinates:
        invariants = invariants + run(network.coordinates, points @ frames)
    hidden = run(network.transform.mlp, invariants)
    if network.transform.sphere:
        hidden = F.normalize(run(network.transform.sphere, hidden), dim=-1)
    weight = network.transform.weight
    return F.linear(hidden, weight[:-1].flatten(1).T, weight[-1].flatten()).unflatten(-1, weight.shape[1:]), descriptor


def reconstruct(network: Rist, transforms: Tensor, descriptors: Tensor) -> Tensor:
    """`(B, P, N, 3)`, from each cloud's transforms and P global descriptors `(B, P, 3, C)`."""
    return run(network.decoder, torch.einsum("bnoc,bpxc->bpnxo", transforms, descriptors))[..., 0]


def loss_terms(loss: ReconstructionLoss, network: Rist, batch: Batch) -> dict[str, Tensor]:
    """EMD is the fast one: an exact solver would make the baseline slower than any that is trained with."""
    points, partners = batch["points"], batch["partners"]
    transforms, descriptors = encode(network, points)
    clouds = reconstruct(network, transforms, torch.cat([descriptors[:, None], descriptors[partners]], 1))
    own, crossed = clouds[:, 0], clouds[:, 1:].flatten(0, 1)
    terms = {
        "mse": loss.mse * F.mse_loss(own, points),
        "cross_chamfer": loss.cross_chamfer
        * chamfer_distance(crossed, points[partners.flatten()], loss.squared).mean(),
    }
    if loss.emd:
        terms["emd"] = loss.emd * earth_movers_distance(own, points).mean()
    return terms


def match_pairs(network: Rist, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Algorithm 1 in both directions, encoding both clouds: rows of `first` for `second`'s points, and the reverse."""
    transforms, descriptors = encode(network, torch.cat([second, first]))
    moved = reconstruct(network, transforms, descriptors.roll(len(first), 0)[:, None])[:, 0]
    on_first, on_second = nearest_neighbors(moved, torch.cat([first, second]), 1)[0][..., 0].chunk(2)
    return on_first, on_second
