"""A rough rigid fit between two clouds, from their geometry alone."""

import torch
from torch import Tensor

from rist.networks.descriptors import WIDE_RADII, descriptors, local_moments, principal_view
from vncore.clouds import to_unit_spread
from vncore.ops.constants import constant
from vncore.ops.opaque import opaque
from vncore.ops.search import squared_distances
from vncore.precision import full_precision
from vncore.rotations import CUBE

_FIT_POINTS = 128
"""Enough to show a fin. The fit's cost grows with the square of it."""
_GPU_CLOUDS = 16


@opaque(lambda points, partners: points.new_empty(*partners.shape, 3, 3))
@full_precision
def best_axis_fit(points: Tensor, partners: Tensor) -> Tensor:
    """`(B, P, 3, 3)`: the best of the 24 turns that lay each cloud's principal axes along a partner's.

    Local shape counts in the fit. By position alone, an airplane often fits another best backwards.
    """
    frame, cloud, moments = principal_view(points, _FIT_POINTS)
    cube = constant(CUBE, points)
    views = _turned_views(cloud, moments, cube)
    best = torch.empty_like(partners)
    # On a CPU one cloud at a time, so that its distances stay in the cache.
    step = 1 if points.is_cpu else _GPU_CLOUDS
    for own, others, found in zip(views.split(step), partners.split(step), best.split(step), strict=True):
        distances = squared_distances(views[others, 0].flatten(1, 2), own.flatten(1, 2))
        # Cloud, partner, the partner's point, turn, the cloud's point.
        distances = distances.unflatten(2, own.shape[1:3]).unflatten(1, (others.shape[1], -1))
        chamfer = distances.amin(2).mean(3) + distances.amin(4).mean(2)
        found.copy_(chamfer.argmin(2))
    return frame.mT[:, None] @ cube[best].mT @ frame[partners]


def _turned_views(cloud: Tensor, moments: Tensor, turns: Tensor) -> Tensor:
    """`(B, T, M, 3 + D)`: each point's position and descriptor under each of the turns `(T, 3, 3)`."""
    surroundings = descriptors(moments.repeat_interleave(len(turns), 0), turns.repeat(len(cloud), 1, 1))
    return torch.cat([cloud[:, None] @ turns.mT, surroundings.unflatten(0, (len(cloud), -1))], dim=-1)


@full_precision
def paired_descriptors(points: Tensor, partners: Tensor, turns: Tensor) -> Tensor:
    """`(2, B P, N, D)`: each cloud's local descriptors after its turn towards a partner, and that partner's."""
    cloud = to_unit_spread(points)
    moments = local_moments(cloud, cloud, WIDE_RADII)
    turned = descriptors(moments.repeat_interleave(partners.shape[1], 0), turns.flatten(0, 1).mT)
    return torch.stack([turned, descriptors(moments)[partners.flatten()]])
