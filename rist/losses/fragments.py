"""Cut copies of upright clouds, placed about as well as an orienter places a fragment."""

import torch
from torch import Tensor

from vncore.batches import Batch
from vncore.clouds import mean_and_spread
from vncore.damage import cut_by_plane
from vncore.neighbors import gather_rows
from vncore.precision import full_precision, uncompiled
from vncore.rotations import rotvec_to_matrix

_LEAST_CUT, _MOST_CUT = 0.1, 0.4
_MOST_DRIFT = 0.8
"""How far the centre and size that it is given may lie towards the fragment's own."""
_SHIFT, _WOBBLE = 0.04, 0.15
"""Standard deviations an axis, in RMS radii and in radians. Most copies get far less of the turn."""


@uncompiled
@full_precision
def cut_copies(clouds: Tensor, count: int, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """For `clouds` `(B, N, 3)` of unit spread: what is left of their first `count` rows, those points, and all points.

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
