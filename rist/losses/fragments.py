"""The loss that teaches a matcher to see a fragment as part of its whole."""

import torch
from torch import Tensor

from rist.losses.canonical import CanonicalLoss
from rist.networks.canonical_encoder import CanonicalEncoder, at_unit_spread
from rist.networks.descriptors import descriptors, local_moments
from rist.networks.loading import load_matcher
from rist.networks.oriented import OrientedRist
from vncore.batches import Batch
from vncore.clouds import mean_and_spread
from vncore.damage import cut_by_plane
from vncore.errors import InputError
from vncore.neighbors import gather_rows
from vncore.precision import full_precision, uncompiled
from vncore.rotations import rotvec_to_matrix

_LEAST_CUT, _MOST_CUT = 0.1, 0.4
_MOST_DRIFT = 0.8
"""How far the centre and size that it is given may lie towards the fragment's own."""
_SHIFT, _WOBBLE = 0.04, 0.15
"""Standard deviations an axis, in RMS radii and in radians. Most copies get far less of the turn."""


class FragmentLoss(CanonicalLoss):
    """Also gives each cloud, and a cut copy of it, the local vectors that a trained matcher gives the whole cloud.

    Args:
        teacher: That matcher's shipped name or checkpoint. A network that is its own teacher loses its features.
        weight: Of each of the two squared differences.
        points: How many points of each cloud are compared and reconstructed.
    """

    def __init__(self, teacher: str, weight: float = 2.0, points: int = 256) -> None:
        super().__init__(points)
        if not isinstance(matcher := load_matcher(teacher), OrientedRist):
            raise InputError(f"teacher must be an OrientedRist, not a {type(matcher).__name__}")
        self.teacher, self.weight = matcher.encoder.requires_grad_(False), weight

    def __call__(self, network: OrientedRist, batch: Batch) -> dict[str, Tensor]:
        cloud = self._upright(batch["points"], batch)
        positions = cloud[:, : self.points]
        rows, centers, fragment = cut_copies(cloud, positions.shape[1], batch)
        surroundings = descriptors(local_moments(positions, cloud))
        taught = _local(self.teacher.to(cloud), positions, surroundings)
        misses = {
            "whole": _local(network.encoder, positions, surroundings) - taught,
            "cut": _local(network.encoder, centers, descriptors(local_moments(centers, fragment)))
            - gather_rows(taught, rows),
        }
        terms = {name: self.weight * miss.square().sum(-1).mean() for name, miss in misses.items()}
        return super().__call__(network, batch) | terms


def _local(encoder: CanonicalEncoder, positions: Tensor, surroundings: Tensor) -> Tensor:
    return at_unit_spread(encoder(positions, surroundings)[0].to(positions.dtype))


@uncompiled
@full_precision
def cut_copies(clouds: Tensor, count: int, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """For `clouds` `(B, N, 3)` of unit spread: what is left of their first `count` rows, those points, and all points.

    A copy is placed about as well as an orienter would place it.
    Points that are left stand in for those that are cut away, so that every copy keeps its size.
    """
    generator = torch.Generator(clouds.device).manual_seed(batch["seed"] + 1)
    shares, drifts, unsteadiness = clouds.new_empty(3, len(clouds), 1).uniform_(generator=generator)
    directions, shifts, turns = clouds.new_empty(3, len(clouds), 3).normal_(generator=generator)
    gone = cut_by_plane(clouds, directions[:, None], _LEAST_CUT + (_MOST_CUT - _LEAST_CUT) * shares, count)
    center, spread = mean_and_spread(gather_rows(clouds, kept := _rows_left(gone)))
    drifts = _MOST_DRIFT * drifts
    placed = (clouds - (drifts * center + _SHIFT * shifts)[:, None]) / (spread[:, None] ** drifts)[..., None]
    placed = placed @ rotvec_to_matrix(_WOBBLE * unsteadiness**2 * turns)
    rows = _rows_left(gone[:, :count])
    return rows, gather_rows(placed, rows), gather_rows(placed, kept)


def _rows_left(gone: Tensor) -> Tensor:
    places = torch.arange(gone.shape[1], device=gone.device) % (~gone).sum(1, keepdim=True)
    return gone.byte().argsort(dim=1, stable=True).gather(1, places)
