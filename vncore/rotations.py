"""Rotations act on rows: a turned cloud is `points @ rotation`, and `@ rotation.mT` turns it back."""

import itertools

import roma
import torch
import torch.nn.functional as F
from torch import Tensor

from vncore.precision import full_precision


def random_rotations(count: int, generator: torch.Generator, dtype: torch.dtype = torch.float32) -> Tensor:
    """`(count, 3, 3)`, uniform on SO(3), on the generator's device."""
    quaternions = torch.randn(count, 4, generator=generator, dtype=torch.float64, device=generator.device)
    return roma.unitquat_to_rotmat(F.normalize(quaternions, dim=-1)).to(dtype)


def cube_rotations() -> Tensor:
    """The cube's 24 rotations `(24, 3, 3)`: the identity, the half turns about the axes, then the rest."""
    signed = torch.stack(
        [
            torch.eye(3)[list(order)] * torch.tensor(signs)
            for order in itertools.permutations(range(3))
            for signs in itertools.product((1.0, -1.0), repeat=3)
        ]
    )
    return signed[torch.linalg.det(signed) > 0]


@full_precision
def gram_schmidt(first: Tensor, second: Tensor) -> Tensor:
    """The rotation `(..., 3, 3)` whose rows are `first`, the part of `second` across it, and their cross product.

    Where the vectors vanish or are parallel they fix no frame, and coordinate axes complete it.
    """
    axes = torch.eye(3, dtype=first.dtype, device=first.device)
    tiny = torch.finfo(first.dtype).tiny ** 0.25
    x = F.normalize(torch.where(first.norm(dim=-1, keepdim=True) > tiny, first, axes[0]), dim=-1)
    z = torch.linalg.cross(x, second)
    floor = tiny + 16 * torch.finfo(first.dtype).eps * second.norm(dim=-1, keepdim=True)
    z = torch.where(z.norm(dim=-1, keepdim=True) > floor, z, torch.linalg.cross(x, axes[x.abs().argmin(-1)]))
    y = F.normalize(torch.linalg.cross(z, x), dim=-1, eps=tiny)
    return torch.stack([x, y, torch.linalg.cross(x, y)], dim=-2)


def principal_frame(points: Tensor) -> Tensor:
    """The rotation `(..., 3, 3)` whose rows are the principal axes of `(..., N, 3)`, longest first.

    Each points to the side of its heavier tail, so the frame turns with the cloud. The least skewed axis, which on a
    mirror-symmetric shape has no such side, completes a right-handed frame.
    """
    centered = points.double() - points.double().mean(-2, keepdim=True)
    axes = torch.linalg.eigh(centered.mT @ centered).eigenvectors.mT.flip(-2)
    skew = F.normalize(axes @ centered.mT, dim=-1).pow(3).sum(-1, keepdim=True)
    axes = torch.where(skew < 0, -axes, axes)
    least = torch.arange(3, device=points.device)[:, None] == skew.abs().argmin(-2, keepdim=True)
    return torch.where(least & (torch.linalg.det(axes) < 0)[..., None, None], -axes, axes).to(points.dtype)


def chordal_mean(rotations: Tensor) -> Tensor:
    """The rotation nearest to the mean of `(..., K, 3, 3)`, in float64."""
    return roma.special_procrustes(rotations.double().mean(-3))


def angle_between(first: Tensor, second: Tensor) -> Tensor:
    """Degrees between rotations `(..., 3, 3)`. The chord's arcsine keeps small angles, which `acos` loses."""
    return torch.rad2deg(roma.rotmat_geodesic_distance(first.double(), second.double()))
