"""Aligning fixes poses up to one rotation of the whole set. These are the ways to choose that rotation."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from choir.alignment.frames import FLAT, MIRROR
from choir.alignment.sketches import CUBE
from vncore.neighbors import spread_rows
from vncore.rotations import chordal_mean, gram_schmidt, principal_frame

_NEAR = math.radians(20)
_NEAR_TRACE = 1 + 2 * math.cos(_NEAR)
_MOST_CENTERS = 500
_SHARED_FEATURE = 0.4
"""The share of the shapes that must agree on their faces or their mirror plane for the set to have any."""


def usual_rotation(rotations: Tensor) -> tuple[Tensor, Tensor]:
    """The mean of the densest bunch among `(n, 3, 3)`, and which of them `(n,)` belong to it."""
    centers = rotations[spread_rows(len(rotations), _MOST_CENTERS, rotations.device)]
    near = centers.flatten(1) @ rotations.flatten(1).T > _NEAR_TRACE
    members = near[near.sum(1).argmax()]
    return chordal_mean(rotations[members]).to(rotations.dtype), members


def own_axes(clouds: Tensor, frames: Tensor, poses: Tensor) -> Tensor:
    """The rotation that, applied after `poses`, gives the set its own axes, whatever poses its shapes came in.

    Flat faces lie along the axes, a mirror plane is z = 0, and x is the longer of the other two. Training's stretch
    and mirror rely on that. Geometry cannot say which way is up: x and y point to where the shapes taper out.
    """
    pooled = (clouds @ poses.mT).flatten(0, 1)
    frames = frames @ poses.mT[:, None]
    axes, members = usual_rotation((CUBE @ frames[:, FLAT, None]).flatten(0, 1))
    if members.sum() < _SHARED_FEATURE * len(poses):
        axes = principal_frame(pooled)
    normal = _shared_direction(frames[:, MIRROR, 0])
    if normal is None:
        normal = axes[(pooled @ axes.T).var(0).argmin()]
    across = gram_schmidt(normal, axes[(axes @ normal).abs().argmin()])[1:]
    coordinates = pooled @ across.T
    across = torch.where(coordinates.pow(3).sum(0)[:, None] < 0, -across, across)
    return gram_schmidt(*across[coordinates.var(0).argsort(descending=True)])


def _shared_direction(directions: Tensor) -> Tensor | None:
    """The line that enough of the unit vectors `(n, 3)` lie along, if there is one."""
    cosines = directions @ directions.T
    near = cosines.abs() > math.cos(_NEAR)
    center = near.sum(1).argmax()
    if near[center].sum() < _SHARED_FEATURE * len(directions):
        return None
    return F.normalize((cosines[center].sign() * near[center]) @ directions, dim=0)
