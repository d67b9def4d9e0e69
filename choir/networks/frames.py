"""The frame that a cloud's flat faces and straight edges agree on. It needs no training."""

import itertools
import math

import torch
import torch.nn.functional as F
from torch import Tensor

from vncore.clouds import to_unit_spread
from vncore.moments import mean_and_covariance, monomials, outer
from vncore.precision import full_precision
from vncore.rotations import nearest_rotation, principal_frame, rotvec_to_matrix

_RADIUS = 0.25
"""Of a point's neighbourhood, at unit spread. Smaller sees thinner parts, and needs denser clouds."""
_RADIUS_POINTS = 1024
"""Sparser clouds get a wider neighbourhood, which holds as many points."""
_SCOUTING_STEPS, _SETTLING_STEPS = 3, 5
_PROBE, _LONGEST_STEP = 0.05, 0.2
"""Radians."""
_HOLD = 0.02
_BLOCK = 1 << 17
_MATRIX_ENTRIES = [0, 3, 4, 3, 1, 5, 4, 5, 2]
_TINY = 1e-12
_TIE = 1e-3
"""Two principal axes tie when their variances differ by less than this share of the larger."""


def _starts() -> Tensor:
    """Turns that cover all frames to about 30 degrees. A change of the axes' signs maps the set onto itself."""
    axes, corners = torch.eye(3), F.normalize(torch.tensor(list(itertools.product((1.0, -1.0), repeat=3))), dim=-1)
    vectors = torch.cat([torch.zeros(1, 3), axes * math.pi / 6, -axes * math.pi / 6, corners * math.pi / 4])
    return rotvec_to_matrix(vectors.double())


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


def _agreement(frames: Tensor, directions: Tensor) -> Tensor:
    """`(B, 3 S, 2 N)`: (n . r)^2 for the axes r of frames `(B, S, 3, 3)`."""
    entries = outer(frames).flatten(1, 2)
    return torch.cat([entries[..., :3], 2 * entries[..., 3:]], dim=-1) @ directions


def _scores(frames: Tensor, directions: Tensor, weights: Tensor) -> Tensor:
    totals = _agreement(frames, directions).square_().square_() @ weights[..., None]
    return totals.view(len(frames), -1, 3).sum(-1)


def _scouted(frames: Tensor, directions: Tensor, weights: Tensor) -> Tensor:
    """The best of frames `(B, S, 3, 3)` after a few fixed-point polar steps, which climb safely from far away."""
    for _ in range(_SCOUTING_STEPS):
        pull = _agreement(frames, directions).pow_(3).mul_(weights[:, None])
        gradient = (_matrices((pull @ directions.mT).unflatten(1, (-1, 3))) @ frames[..., None])[..., 0]
        # A little of the frame itself holds an axis that nothing pulls on, as on a plane.
        hold = _HOLD * torch.linalg.matrix_norm(gradient, keepdim=True) + _TINY
        left, _, right = torch.linalg.svd(gradient + hold * frames)
        frames = left @ right
    return frames.take_along_dim(_scores(frames, directions, weights).argmax(1)[:, None, None, None], dim=1)


def _settled(frame: Tensor, directions: Tensor, weights: Tensor) -> Tensor:
    """Newton steps about each axis of `(B, 1, 3, 3)`. Polar steps crawl where one large face outweighs its edges."""
    axes = torch.eye(3, dtype=frame.dtype, device=frame.device)
    probes = rotvec_to_matrix(_PROBE * torch.cat([0 * axes[:1], axes, -axes]))
    for _ in range(_SETTLING_STEPS):
        here, ahead, behind = _scores(probes @ frame, directions, weights).split([1, 3, 3], dim=1)
        steps = _PROBE / 2 * (ahead - behind) / (2 * here - ahead - behind).clamp_min(_TINY**0.5 * here + _TINY)
        frame = rotvec_to_matrix(steps.clamp(-_LONGEST_STEP, _LONGEST_STEP))[:, None] @ frame
    return frame[:, 0]


@full_precision
def flat_frame(points: Tensor) -> Tensor:
    """The rotation `(B, 3, 3)` whose rows r maximise the sum of w (n . r)^8 over local normals and tangents n.

    It turns with the cloud `(B, N, 3)`, up to the cube's 24 rotations, also where principal axes tie.
    """
    clouds = to_unit_spread(points)
    directions, weights = (torch.stack(values) for values in zip(*map(_directions, clouds), strict=True))
    frame = _scouted(_starts().to(clouds) @ principal_frame(clouds)[:, None], directions, weights).double()
    frame = _settled(
        nearest_rotation(frame * torch.linalg.det(frame)[..., None, None]), directions.double(), weights.double()
    )
    return frame.to(points.dtype)


def untied_frame(clouds: Tensor) -> Tensor:
    """The principal frame of centred clouds, or the flat frame where two axes tie and rounding would choose them."""
    frames, variances = principal_frame(clouds), torch.linalg.eigvalsh((clouds.mT @ clouds).double())
    if (tied := (variances.diff() < _TIE * variances[:, 1:]).any(1)).any():
        frames[tied] = flat_frame(clouds[tied])
    return frames
