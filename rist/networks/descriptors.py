"""What the surface looks like around each point: flat, thin or round, which way it faces, and where it ends."""

import torch
from torch import Tensor

from vncore.clouds import to_unit_spread
from vncore.moments import mean_and_covariance, monomials, turning_matrix
from vncore.precision import full_precision, uncompiled
from vncore.rotations import principal_frame

RADII = (0.15, 0.3, 0.6)
WIDE_RADII = RADII[1:]
"""Those that hold enough points of a sparse cloud."""
SIZE = 9 * len(RADII)
_CPU_BLOCK = 1 << 17
_BLUR = 1e-4


@uncompiled
@torch.no_grad()
@full_precision
def local_moments(centers: Tensor, cloud: Tensor, radii: tuple[float, ...] = RADII) -> Tensor:
    """`(B, M, R, 9)`: for each radius, the offset of the cloud's mean round each centre, and its trace-one covariance.

    The cloud has unit spread. Points fade out towards the radius, so the result hardly depends on their density.
    """
    # Small covariances are differences of large sums, which TF32 would ruin.
    dtype = torch.float64 if cloud.is_cuda else cloud.dtype
    rows = len(centers[0]) if cloud.is_cuda else max(1, _CPU_BLOCK // len(cloud[0]))
    group = len(cloud) if cloud.is_cuda else 1

    def weighted_sums(block: Tensor, points: Tensor, moments: Tensor) -> Tensor:
        closeness = (2 * block @ points.mT).sub_(points.square().sum(-1)[:, None]).sub_(block.square().sum(-1, True))
        return torch.stack([(closeness + radius**2).relu_() @ moments for radius in radii], dim=2)

    parts = zip(
        *(values.to(dtype).split(group) for values in (centers, cloud, monomials(cloud.to(dtype)))), strict=True
    )
    sums = torch.cat(
        [torch.cat([weighted_sums(block, *rest) for block in own.split(rows, 1)], 1) for own, *rest in parts]
    )
    mean, covariance = (values.to(cloud.dtype) for values in mean_and_covariance(sums))
    covariance = covariance + cloud.new_tensor([_BLUR] * 3 + [0] * 3)
    offset = (mean - centers[:, :, None]) / cloud.new_tensor(radii)[:, None]
    return torch.cat([offset, covariance / covariance[..., :3].sum(-1, keepdim=True)], dim=-1)


@full_precision
def descriptors(moments: Tensor, rotation: Tensor | None = None) -> Tensor:
    """`(B, M, 9 R)` for the cloud `points @ rotation.mT`. The distance between two does not change when both turn."""
    if rotation is not None:
        moments = (moments.flatten(1, 2) @ turning_matrix(rotation)).view_as(moments)
    return (moments * moments.new_tensor([1.0] * 6 + [2**0.5] * 3)).flatten(2)


def principal_view(points: Tensor, count: int | None = None) -> tuple[Tensor, Tensor, Tensor]:
    """The principal frame, and in it `count` points at unit spread with their moments at the two wider radii."""
    frame = principal_frame(points)
    cloud = to_unit_spread(points) @ frame.mT
    return frame, cloud[:, :count], local_moments(cloud[:, :count], cloud, WIDE_RADII)
