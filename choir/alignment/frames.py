"""Frames that turn with a shape. One of them, times one of the cube's 24 rotations, is near any sensible pose."""

import math

import torch
from torch import Tensor

from choir.alignment.clouds import Clouds
from choir.networks.frames import flat_frame
from vncore.neighbors import gather_rows, nearest_neighbors
from vncore.rotations import gram_schmidt, principal_frame

FLAT, MIRROR = 1, 2
"""Places among a shape's base frames. The first row of the second is the mirror plane's normal."""
FRAME_BONUS = torch.tensor([0.0, 0.01, 0.0, 0.025])
"""Added to a likeness. Faces that lie along the grid make sketches sharper and so less alike, though they are right."""
_FLAT_POINTS = 768
_SURFACE_POINTS = 768
"""The points that a reflection is compared with. They are the cloud's last, and the reflected ones are its first."""
_SCOUTING_POINTS, _SETTLING_POINTS = 96, 256
_NORMALS_PER_CIRCLE, _SETTLED_NORMALS, _SETTLING_STEPS = 12, 3, 4


def base_frames(clouds: Clouds) -> Tensor:
    """`(B, 4, 3, 3)`: by principal axes, by flat faces, and by the mirror plane with each of those two within it."""
    points = clouds.points
    principal, flat = principal_frame(points), flat_frame(points[:, :_FLAT_POINTS])
    normal = _mirror_normal(points, principal)
    longest = principal_frame(points - (points @ normal[..., None]) * normal[:, None])[:, 0]
    mirror = gram_schmidt(normal, longest)
    return torch.stack([principal, flat, mirror, _squared_up(mirror, clouds.patches)], dim=1)


def _squared_up(frames: Tensor, patches: Tensor) -> Tensor:
    """The frames, turned about their first axis to the mean direction of the surface, up to quarter turns.

    Between faces that are not quite square, as on a laptop, the mean takes no side. `flat_frame` would, and which
    side it took would then be the plainest way to tell a pose from its flip.
    """
    local = frames[:, None] @ patches @ frames[:, None].mT
    twice = torch.complex(local[..., 1, 1] - local[..., 2, 2], 2 * local[..., 1, 2])
    angles = twice.square().sum(1, keepdim=True).angle() / 4
    return gram_schmidt(frames[:, 0], angles.cos() * frames[:, 1] + angles.sin() * frames[:, 2])


def _mirror_normal(clouds: Tensor, principal: Tensor) -> Tensor:
    """`(B, 3)`: the normal of the plane through the centre that best mirrors each cloud.

    The normal is itself a principal axis, but where two of those tie, as on a mug, it may be any mix of the two.
    """
    angles = torch.arange(_NORMALS_PER_CIRCLE) * (math.pi / _NORMALS_PER_CIRCLE)
    circle = torch.stack([angles.cos(), angles.sin(), torch.zeros_like(angles)], dim=1)
    normals = torch.cat([circle.roll(axis, 1) for axis in range(3)]) @ principal
    surface = clouds[:, -_SURFACE_POINTS:]
    misfit = _reflect(clouds[:, :_SCOUTING_POINTS], normals, surface)[1]
    normals = gather_rows(normals, misfit.topk(_SETTLED_NORMALS, largest=False).indices)
    points = clouds[:, :_SETTLING_POINTS]
    for _ in range(_SETTLING_STEPS):
        images, misfit = _reflect(points, normals, surface)
        # The reflection that best takes the points to their images reverses the least eigenvector.
        products = points[:, None].mT @ images
        normals = torch.linalg.eigh(products + products.mT).eigenvectors[..., 0]
    return gather_rows(normals, misfit.argmin(1))


def _reflect(points: Tensor, normals: Tensor, surface: Tensor) -> tuple[Tensor, Tensor]:
    """For each of `(B, S, 3)` normals, the surface's points nearest to the reflected ones, and their mean misfit."""
    reflected = points[:, None] - 2 * (normals @ points.mT)[..., None] * normals[:, :, None]
    rows, squared_distances = nearest_neighbors(reflected.flatten(1, 2), surface, 1)
    return gather_rows(surface, rows).view_as(reflected), squared_distances.view(reflected.shape[:3]).mean(-1)
