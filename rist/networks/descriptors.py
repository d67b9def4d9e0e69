"""What the surface looks like around each point: flat, thin or round, which way it faces, and where it ends."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from vncore.clouds import to_unit_spread
from vncore.moments import mean_and_covariance, monomials, turning_matrix
from vncore.ops.constants import constant
from vncore.ops.linear import batched_linear
from vncore.ops.opaque import opaque
from vncore.ops.search import distance_blocks
from vncore.precision import exact_dtype, full_precision
from vncore.rotations import principal_frame

RADII = (0.15, 0.3, 0.6)
"""In RMS radii of the cloud, in rising order."""
WIDE_RADII = RADII[1:]
"""Those that hold enough points of a sparse cloud."""
MOMENTS = 9
"""At each radius: the three coordinates of an offset, then a covariance's diagonal, then its other three entries."""
SIZE = MOMENTS * len(RADII)
_BLUR = (1e-4, 1e-4, 1e-4, 0, 0, 0)
"""A round covariance, added so that a lone point counts as round. More would hide how thin a sheet is."""
_FROBENIUS = (1.0,) * 6 + (math.sqrt(2),) * 3
"""Entries off the diagonal stand twice in their matrix, so with these weights a turn keeps a descriptor's length."""


@torch.no_grad()
@full_precision
def local_moments(centers: Tensor, cloud: Tensor, radii: tuple[float, ...] = RADII) -> Tensor:
    """`(B, M, R, 9)`: for each radius, the offset of the cloud's mean round each centre, and its trace-one covariance.

    The cloud has unit spread. A point at the distance d counts by r^2 - d^2, and so fades out at the radius r. The
    result then hardly depends on the density of the points.
    """
    sums = _faded_sums(centers.detach(), cloud.detach(), radii)
    mean, covariance = (values.to(cloud.dtype) for values in mean_and_covariance(sums))
    covariance = covariance + constant(_BLUR, cloud)
    trace = covariance[..., :3].sum(-1, keepdim=True)
    offset = (mean - centers[:, :, None]) / constant(radii, cloud)[:, None]
    return torch.cat([offset, covariance / trace], dim=-1)


def _empty_sums(centers: Tensor, cloud: Tensor, radii: Sequence[float]) -> Tensor:
    # Small covariances are differences of large sums.
    return cloud.new_empty(*centers.shape[:2], len(radii), 1 + MOMENTS, dtype=exact_dtype(cloud))


@opaque(_empty_sums)
def _faded_sums(centers: Tensor, cloud: Tensor, radii: Sequence[float]) -> Tensor:
    """`(B, M, R, 10)`: the weighted sums of the cloud's `monomials`."""
    sums = _empty_sums(centers, cloud, radii)
    terms = monomials(cloud.mT.to(sums.dtype), dim=1)
    for (clouds, rows), distances in distance_blocks(centers, cloud):
        padded = F.pad(terms[clouds], (0, distances.shape[-1] - terms.shape[-1]))
        for column in reversed(range(len(radii))):
            # In place, from the widest radius inwards: the block holds minus the weights, min(d^2 - r^2, 0).
            wider = radii[column + 1] ** 2 if column + 1 < len(radii) else 0
            distances.add_(wider - radii[column] ** 2).clamp_max_(0)
            sums[clouds, rows, column] = -batched_linear(distances, padded)
        del distances
    return sums


@full_precision
def descriptors(moments: Tensor, rotation: Tensor | None = None) -> Tensor:
    """`(B, M, 9 R)` for the cloud `points @ rotation.mT`. The distance between two does not change when both turn."""
    if rotation is not None:
        moments = (moments.flatten(1, 2) @ turning_matrix(rotation)).view_as(moments)
    return (moments * constant(_FROBENIUS, moments)).flatten(2)


def principal_view(points: Tensor, count: int | None = None) -> tuple[Tensor, Tensor, Tensor]:
    """The principal frame, and in it `count` points at unit spread with their moments at the two wider radii."""
    frame = principal_frame(points)
    cloud = to_unit_spread(points) @ frame.mT
    return frame, cloud[:, :count], local_moments(cloud[:, :count], cloud, WIDE_RADII)
