"""Rotations act on rows: a turned cloud is `points @ rotation`, and `@ rotation.mT` turns it back.

The conversions agree with roma's, which is not imported because it loads torch's compiler, a second of every start.
"""

import itertools
import math
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from vncore.precision import full_precision

_HALF_TURN_CHORD = math.sqrt(8)
"""The Frobenius distance between two rotations that are 180 degrees apart."""
_PARALLEL_ROUNDINGS = 16
"""A cross product of fewer units of rounding than this has no direction to trust."""


def _from_quaternion(quaternions: Tensor) -> Tensor:
    """Unit quaternions `(..., 4)`, as x, y, z, w, to matrices `(..., 3, 3)`."""
    x, y, z, w = quaternions.unbind(-1)
    entries = (
        *(1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
        *(2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
        *(2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
    )
    return torch.stack(entries, -1).unflatten(-1, (3, 3))


def _half_sine_ratio(angles: Tensor) -> Tensor:
    """sin(a / 2) / a, which is 1 / 2 at 0."""
    return torch.sinc(angles / math.tau) / 2


def rotvec_to_matrix(vectors: Tensor) -> Tensor:
    """`(..., 3)` to `(..., 3, 3)`: the matrix that turns a column about the vector, by its length in radians."""
    angles = vectors.norm(dim=-1, keepdim=True)
    return _from_quaternion(torch.cat([vectors * _half_sine_ratio(angles), (angles / 2).cos()], -1))


def matrix_to_rotvec(rotations: Tensor) -> Tensor:
    """The inverse of `rotvec_to_matrix`, of length at most pi."""
    xx, xy, xz, yx, yy, yz, zx, zy, zz = rotations.flatten(-2).unbind(-1)
    entries = (
        *(1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        *(xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        *(xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        *(zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    # This is 4 q q^T for the quaternion q. Each row lies along q, and the longest has the most digits.
    outer = torch.stack(entries, -1).unflatten(-1, (4, 4))
    longest = outer.diagonal(dim1=-2, dim2=-1).argmax(-1)
    quaternions = F.normalize(outer.take_along_dim(longest[..., None, None], -2)[..., 0, :], dim=-1)
    axes, cosines = torch.where(quaternions[..., 3:] < 0, -quaternions, quaternions).split([3, 1], -1)
    return axes / _half_sine_ratio(2 * torch.atan2(axes.norm(dim=-1, keepdim=True), cosines))


@full_precision
def nearest_rotation(matrices: Tensor) -> Tensor:
    """The rotation `(..., 3, 3)` at the least Frobenius distance (special Procrustes). It passes no gradient."""
    left, _, right = torch.linalg.svd(matrices.detach())
    left[..., 2] *= torch.linalg.det(left @ right).sign()[..., None]
    return left @ right


def random_rotations(count: int, generator: torch.Generator, dtype: torch.dtype = torch.float32) -> Tensor:
    """`(count, 3, 3)`, uniform on SO(3), on the generator's device."""
    quaternions = torch.randn(count, 4, generator=generator, dtype=torch.float64, device=generator.device)
    return _from_quaternion(F.normalize(quaternions, dim=-1)).to(dtype)


def _cube() -> Iterator[tuple[tuple[int, ...], ...]]:
    """Each order of the axes, with each choice of signs that keeps it right-handed."""
    for order in itertools.permutations(range(3)):
        handedness = 1 if order[1] == (order[0] + 1) % 3 else -1
        for signs in itertools.product((1, -1), repeat=3):
            if math.prod(signs) == handedness:
                yield tuple(tuple(signs[column] * (column == axis) for column in range(3)) for axis in order)


CUBE = tuple(_cube())
"""`cube_rotations` as plain numbers, for `vncore.ops.constants.constant`. Trained weights rely on the order."""


def cube_rotations() -> Tensor:
    """The cube's 24 rotations `(24, 3, 3)`: the identity, the half turns about the axes, then the rest."""
    return torch.tensor(CUBE, dtype=torch.float32)


@full_precision
def gram_schmidt(first: Tensor, second: Tensor) -> Tensor:
    """The rotation `(..., 3, 3)` whose rows are `first`, the part of `second` across it, and their cross product.

    Where the vectors vanish or are parallel they fix no frame, and coordinate axes complete it.
    """
    axes = torch.eye(3, dtype=first.dtype, device=first.device)
    # A product of two such lengths can still be squared.
    tiny = torch.finfo(first.dtype).tiny ** 0.25
    x = F.normalize(torch.where(first.norm(dim=-1, keepdim=True) > tiny, first, axes[0]), dim=-1)
    z = torch.linalg.cross(x, second)
    floor = tiny + _PARALLEL_ROUNDINGS * torch.finfo(first.dtype).eps * second.norm(dim=-1, keepdim=True)
    most_across = axes[x.abs().argmin(-1)]
    z = torch.where(z.norm(dim=-1, keepdim=True) > floor, z, torch.linalg.cross(x, most_across))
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
    least_skewed = torch.arange(3, device=points.device)[:, None] == skew.abs().argmin(-2, keepdim=True)
    left_handed = torch.linalg.det(axes) < 0
    return torch.where(least_skewed & left_handed[..., None, None], -axes, axes).to(points.dtype)


def chordal_mean(rotations: Tensor) -> Tensor:
    """The rotation nearest to the mean of `(..., K, 3, 3)`, in float64."""
    return nearest_rotation(rotations.double().mean(-3))


def angle_between(first: Tensor, second: Tensor) -> Tensor:
    """Degrees between rotations `(..., 3, 3)`. The chord's arcsine keeps small angles, which `acos` loses."""
    chord = torch.linalg.matrix_norm(first.double() - second.double())
    return torch.rad2deg(2 * (chord / _HALF_TURN_CHORD).clamp_max(1).asin())
