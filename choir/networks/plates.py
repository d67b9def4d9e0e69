"""Measurements of the two plates of a hinged object, such as a laptop's base and screen.

Values at points are `(B, 2, N)`: cloud, plate, point. Lengths are in RMS radii. The offsets and gains bring each
measure to about 0 and 1 on a laptop, and trained weights depend on them.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from vncore.ops.constants import constant

MEASURES = 22
_LAYERS = (0.02, 0.15, 0.35, 0.5, 0.65, 0.85, 0.98)
_BEHIND = 0.03
"""The share of the points that may lie behind a plate, as a hinge or a foot does."""
_CLEAR = 0.12
"""Nearer to the other plate, it is unclear to which a point belongs."""
_THINNEST, _USUAL_THICKNESS = 5e-4, 0.02
_LEAST_SINE = 0.1
_FEW = 12
"""With this many points, a plate's measures count half."""


def plate_measures(clouds: Tensor, normals: Tensor) -> Tensor:
    """`(B, 2, MEASURES)`, for clouds of unit spread and the normals `(B, 2, 3)` of their plates' inner faces."""
    heights = normals @ clouds.mT
    heights = heights - _quantiles(heights, torch.ones_like(heights, dtype=torch.bool), (_BEHIND,))
    heights = heights - _quantiles(heights, heights < heights.flip(1), (0.5,))
    own = heights.abs() < heights.flip(1).abs()
    clear = own & (heights.flip(1).abs() > _CLEAR)

    hinge = torch.linalg.cross(normals[:, :1], normals[:, 1:])
    cosine, sine = normals.prod(1, keepdim=True).sum(2, keepdim=True), hinge.norm(dim=2, keepdim=True)
    outward = (heights.flip(1) - cosine * heights) / sine.clamp_min(_LEAST_SINE)
    along = (F.normalize(hinge, dim=2) @ clouds.mT).expand_as(heights)
    centered = torch.stack([values - _mean(values, clear) for values in (outward, along, heights)], dim=2)
    count = clear.sum(2, keepdim=True).to(clouds.dtype)
    covariance = (centered * clear[:, :, None]) @ centered.mT / count.clamp_min(1)[..., None]
    face = covariance[..., :2, :2] + _THINNEST * torch.eye(2, dtype=clouds.dtype, device=clouds.device)
    # The normals are a degree or two off, which tilts a plate by more than it is thick.
    slopes = torch.linalg.solve_ex(face, covariance[..., :2, 2:]).result
    relief = centered[:, :, 2] - (slopes.mT @ centered[:, :, :2])[:, :, 0]

    at_hinge = own & ~clear
    measures = [
        *_cross_section(relief, clear),
        *_outline(outward, along, face, own, clear),
        (30 * _mean(heights, at_hinge)).asinh(),
        (30 * _quantiles(heights, at_hinge, (_BEHIND,))).asinh() + 1,
    ]
    return torch.cat(measures, dim=2) * (count / (count + _FEW))


def _cross_section(relief: Tensor, among: Tensor) -> list[Tensor]:
    """How thick the plate and its layers are, and on which side it has more detail."""
    depth, above, below = (_mean(relief.square(), among & side).sqrt() for side in (among, relief > 0, relief <= 0))
    layers, standard = _quantiles(relief, among, _LAYERS), relief / (depth + _THINNEST)
    thicknesses = torch.cat([depth, above, below, layers[..., -1:] - layers[..., :1], layers.diff()], dim=2)
    return [
        ((thicknesses + _THINNEST) / _USUAL_THICKNESS).log(),
        _mean(standard.pow(3), among).asinh(),
        _mean(standard.pow(4), among).log1p() - 1,
    ]


def _outline(outward: Tensor, along: Tensor, face: Tensor, own: Tensor, clear: Tensor) -> list[Tensor]:
    """The plate's extent and density, given the covariance `(B, 2, 2, 2)` of its `face`."""
    start, end = _quantiles(outward, own, (0.005, 0.99)).split(1, dim=2)
    width = _quantiles(along, clear, (0.01, 0.99)).diff()
    area = 12 * torch.linalg.det(face).sqrt()[..., None]  # of a rectangle with that covariance
    own_share, clear_share = (rows.to(face.dtype).mean(2, keepdim=True) for rows in (own, clear))
    return [
        15 * start,
        3 * (end - 1.7),
        3 * (_mean(outward, clear) - 0.9),
        2 * (width - 2.4),
        6 * (own_share - 0.5),
        3 * (7 * clear_share / area + 0.01).log(),
        # A cut that shortens a plate seldom leaves a rectangle.
        5 * (area / (width * (end - _CLEAR)).clamp_min(0.01)).clamp_max(2) - 5,
        3 * (face[..., 0, 1] * (face[..., 0, 0] * face[..., 1, 1]).rsqrt()).abs()[..., None],
    ]


def _quantiles(values: Tensor, among: Tensor, levels: tuple[float, ...]) -> Tensor:
    """`(B, 2, len(levels))` of the values `among` some points; 0 if there are none."""
    ordered = values.masked_fill(~among, torch.inf).sort().values
    last = (among.sum(2, keepdim=True) - 1).clamp_min(0)
    return ordered.gather(2, (constant(levels, values) * last).round().long()).nan_to_num(posinf=0)


def _mean(values: Tensor, among: Tensor) -> Tensor:
    return (values * among).sum(2, keepdim=True) / among.sum(2, keepdim=True).clamp_min(1)
