"""The frame that a cloud's flat faces and straight edges agree on. It needs no training."""

import itertools
import math

import torch
import torch.nn.functional as F
from torch import Tensor

from vncore.clouds import to_unit_spread
from vncore.moments import mean_and_covariance, monomials, outer
from vncore.precision import full_precision
from vncore.rotations import principal_frame

_RADIUS = 0.25
"""Of a point's neighbourhood, at unit spread. Smaller sees thinner parts, and needs denser clouds."""
_RADIUS_POINTS = 1024
"""Sparser clouds get a wider neighbourhood, which holds as many points."""
_SCOUTING_STEPS, _SETTLING_STEPS = 4, 12
_BLOCK = 1 << 17
_MATRIX_ENTRIES = [0, 3, 4, 3, 1, 5, 4, 5, 2]
_TINY = 1e-12
_TIE = 1e-3
"""Two principal axes tie when their variances differ by less than this share of the larger."""


def _starts() -> Tensor:
    """Turns that cover all frames to about 30 degrees. A change of the axes' signs maps the set onto itself."""
    axes, corners = torch.eye(3), F.normalize(torch.tensor(list(itertools.product((1.0, -1.0), repeat=3))), dim=-1)
    vectors = torch.cat([torch.zeros(1, 3), axes * math.pi / 6, -axes * math.pi / 6, corners * math.pi / 4]).double()
    return torch.linalg.matrix_exp(torch.linalg.cross(axes.double()[None], vectors[:, None]))


def _matrices(entries: Tensor) -> Tensor:
    return entries[..., _MATRIX_ENTRIES].unflatten(-1, (3, 3))


def _local_covariances(cloud: Tensor) -> Tensor:
    """`(6, N)` with trace 1, or 0 round a lone point. Neighbours fade out with distance, so rounding moves nothing."""
    squared_radius = _RADIUS**2 * max(1, _RADIUS_POINTS / len(cloud))
    moments = monomials(cloud)
    squares = cloud.square().sum(-1, keepdim=True)
    left, right = (
        F.pad(torch.cat([2 * cloud, squared_radius - squares], 1), (0, 1), value=1),
        F.pad(cloud, (0, 1), value=1),
    )
    right = torch.cat([right, -squares], 1).T.contiguous()
    sums = torch.cat([(block @ right).relu_() @ moments for block in left.split(max(1, _BLOCK // len(cloud)))])
    covariances = mean_and_covariance(sums.T.contiguous(), 0)[1]
    return covariances / (covariances[:3].sum(0) + squared_radius / 1000)


def _directions(cloud: Tensor) -> tuple[Tensor, Tensor]:
    """Each point's normal and tangent n as the entries `(6, 2 N)` of n n^T, and how flat or straight it is."""
    covariances = _local_covariances(cloud)
    xx, yy, zz, xy, xz, yz = covariances
    # The adjugate of a flat patch's covariance is n n^T times the product of its two spreads.
    adjugates = torch.stack(
        [
            yy * zz - yz * yz,
            xx * zz - xz * xz,
            xx * yy - xy * xy,
            xz * yz - xy * zz,
            xy * yz - xz * yy,
            xy * xz - xx * yz,
        ]
    )
    area = adjugates[:3].sum(0).clamp_min(0)
    normals = adjugates / (area + _TINY**0.5)
    # That product is 1/4 on a disc and 0 on a line.
    flatness, straightness = (4 * area).clamp_max(1), (1 - 4 * area).clamp_min(0)
    return torch.cat([normals, covariances], 1), torch.cat([flatness, straightness])


def _climb(frames: Tensor, directions: Tensor, weights: Tensor, steps: int) -> tuple[Tensor, Tensor]:
    """Fixed-point polar steps on frames `(B, S, 3, 3)`, and their scores `(B, S)` before the last one."""
    doubled = torch.cat([directions[:, :3], 2 * directions[:, 3:]], 1)
    for _ in range(steps):
        agreement = outer(frames).flatten(1, 2) @ doubled
        pull = agreement.pow(3) * weights[:, None]
        gradient = (_matrices((pull @ directions.mT).unflatten(1, (-1, 3))) @ frames[..., None])[..., 0]
        # A little of the frame itself holds an axis that nothing pulls on, as on a plane.
        left, _, right = torch.linalg.svd(
            gradient + frames * (gradient.square().sum((-2, -1), True).sqrt() / 50 + _TINY)
        )
        frames = left @ right
    return frames, (pull * agreement).sum(-1).unflatten(1, (-1, 3)).sum(-1)


@full_precision
def flat_frame(points: Tensor) -> Tensor:
    """The rotation `(B, 3, 3)` whose rows r maximise the sum of w (n . r)^8 over local normals and tangents n.

    It turns with the cloud `(B, N, 3)`, up to the cube's 24 rotations, also where principal axes tie.
    """
    clouds = to_unit_spread(points)
    directions, weights = (torch.stack(values) for values in zip(*map(_directions, clouds), strict=True))
    frames = _starts().to(clouds) @ principal_frame(clouds)[:, None]
    frames, scores = _climb(frames, directions, weights, _SCOUTING_STEPS)
    best = frames.take_along_dim(scores.argmax(1)[:, None, None, None], dim=1)
    frame = _climb(best, directions, weights, _SETTLING_STEPS)[0][:, 0]
    return frame * torch.linalg.det(frame).sign()[:, None, None]


def untied_frame(clouds: Tensor) -> Tensor:
    """The principal frame of centred clouds, or the flat frame where two axes tie and rounding would choose them."""
    frames, variances = principal_frame(clouds), torch.linalg.eigvalsh((clouds.mT @ clouds).double())
    if (tied := (variances.diff() < _TIE * variances[:, 1:]).any(1)).any():
        frames[tied] = flat_frame(clouds[tied])
    return frames
