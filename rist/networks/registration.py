"""A rough rigid fit between two clouds, from their geometry alone."""

import torch
from torch import Tensor

from rist.networks.descriptors import WIDE_RADII, descriptors, local_moments, principal_view
from vncore.clouds import to_unit_spread
from vncore.precision import full_precision, uncompiled
from vncore.rotations import cube_rotations

_FIT_POINTS = 128


@uncompiled
@torch.no_grad()
@full_precision
def best_axis_fit(points: Tensor, partners: Tensor) -> Tensor:
    """`(B, P, 3, 3)`: the best of the 24 turns that lay each cloud's principal axes along a partner's.

    Local shape counts in the fit. By position alone, an airplane often fits another best backwards.
    """
    frame, cloud, moments = principal_view(points, _FIT_POINTS)
    cube = cube_rotations().to(points)
    views = torch.stack([torch.cat([cloud @ turn.T, descriptors(moments, turn)], dim=-1) for turn in cube], dim=1)
    best = torch.empty_like(partners)
    for row, (own, others) in enumerate(zip(views, partners, strict=True)):
        distances = torch.cdist(own.flatten(0, 1), views[others, 0]).unflatten(1, own.shape[:2])
        best[row] = (distances.amin(2).square().mean(2) + distances.amin(3).square().mean(2)).argmin(1)
    return frame.mT[:, None] @ cube[best].mT @ frame[partners]


@full_precision
def paired_descriptors(points: Tensor, partners: Tensor, turns: Tensor) -> Tensor:
    """`(2, B P, N, D)`: each cloud's local descriptors after its turn towards a partner, and that partner's."""
    cloud = to_unit_spread(points)
    moments = local_moments(cloud, cloud, WIDE_RADII)
    turned = descriptors(moments.repeat_interleave(partners.shape[1], 0), turns.flatten(0, 1).mT)
    return torch.stack([turned, descriptors(moments)[partners.flatten()]])
