"""What a scanner would make of upright training clouds: views, scan lines, sparse points and a floor."""

import math
from dataclasses import astuple, dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from vncore.errors import InputError

_PIXELS = 40
_REACH = 3
"""Pixels over which a point can hide another."""
_FAR = 1e3
_MOST_VIEWS = 3
_LINE_SHARE = 0.4
_FEWEST_POINTS = 100


class Scan(NamedTuple):
    points: Tensor
    """`(B, N, 3)`: the clouds, some of whose rows have become floor."""
    seen: Tensor
    """`(B, N)`: the rows that the scanner caught."""
    on_floor: Tensor
    """`(B, N)`: the rows that are floor."""
    has_floor: Tensor
    """`(B,)`: whether that is a whole floor, and not just what removing one leaves."""


class _Lots:
    """Random numbers with one row a cloud."""

    def __init__(self, points: Tensor, generator: torch.Generator) -> None:
        self.points, self.generator = points, generator

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        draws = torch.rand(len(self.points), *(shape or (1,)), generator=self.generator, device=self.points.device)
        return low + (high - low) * draws

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def chance(self, share: float) -> Tensor:
        return self.uniform(0, 1) < share


@dataclass
class Scanning:
    """Each value is a share. The clouds must be stored with +y up.

    Args:
        views: Of clouds, seen by a camera with their hidden points removed.
        several_views: Of those, seen from two or three places.
        lines: Of those, caught only along a LiDAR's scan lines.
        sparse: Of clouds, thinned to as few as 100 points.
        floor: Of clouds, standing on a floor. Most of them are also views.
        floor_bits: Of clouds, with a few points of floor left around their feet.
        low: Of views, taken from the side, at most 15 degrees up, as from a vehicle.
    """

    views: float = 0.0
    several_views: float = 0.0
    lines: float = 0.0
    sparse: float = 0.0
    floor: float = 0.0
    floor_bits: float = 0.0
    low: float = 0.0

    def __post_init__(self) -> None:
        if not all(0 <= share <= 1 for share in astuple(self)):
            raise InputError("the shares of augmentation.scanning must lie between 0 and 1")

    def __call__(self, points: Tensor, generator: torch.Generator) -> Scan:
        """For clouds `(B, N, 3)` in the unit ball, whose rows are in random order."""
        seen = torch.ones_like(points[..., 0], dtype=torch.bool)
        if not any(astuple(self)):
            return Scan(points, seen, ~seen, ~seen[:, 0])
        lots, size = _Lots(points, generator), points.shape[1]
        has_floor = lots.chance(self.floor)
        bits = lots.chance(self.floor_bits) * lots.uniform(0, 0.05)
        on_floor = lots.uniform(0, 1, size) < torch.where(has_floor, lots.uniform(0.12, 0.7), bits)
        points = torch.where(on_floor[..., None], _floor(points, has_floor, lots), points)

        viewed = torch.where(has_floor, lots.chance(0.7), lots.chance(self.views))[:, 0]
        cameras = 1 + lots.chance(self.several_views) * lots.uniform(1, _MOST_VIEWS).long()
        seen[viewed] = False
        for camera in range(_MOST_VIEWS):
            rows = (viewed & (cameras[:, 0] > camera)).nonzero()[:, 0]
            if len(rows):
                seen[rows] |= self._view(points[rows], has_floor[rows], _Lots(points[rows], generator))
        kept = torch.where(lots.chance(self.sparse), lots.uniform(_FEWEST_POINTS, size), size)
        return Scan(points, seen & (seen.cumsum(1) <= kept), on_floor, has_floor[:, 0])

    def _view(self, points: Tensor, has_floor: Tensor, lots: _Lots) -> Tensor:
        # Cameras are mostly held a little above the object. Nothing is seen from under a floor.
        elevation = torch.where(lots.chance(0.85), lots.uniform(0, 55), lots.uniform(-20, 85))
        if self.low:
            elevation = torch.where(lots.chance(self.low), lots.uniform(0, 15), elevation)
        elevation = torch.where(has_floor, elevation.clamp_min(8), elevation).deg2rad()
        heading = lots.uniform(0, 2 * math.pi)
        towards = torch.cat([elevation.cos() * heading.cos(), elevation.sin(), elevation.cos() * heading.sin()], 1)
        across = torch.cat([heading.sin(), torch.zeros_like(heading), -heading.cos()], 1)
        axes = torch.stack([across, torch.linalg.cross(towards, across), towards], 1)
        right, up, nearness = (axes @ points.mT).unbind(1)
        radius = (right.square() + up.square() + nearness.square()).amax(1, keepdim=True).sqrt()
        distance = lots.log_uniform(2, 6)
        depth = distance - nearness / radius
        image = torch.stack([right, up]) * (distance / radius / depth)
        seen = visible(image, depth, lots.log_uniform(5, 60))
        phase = up / radius / depth * distance * lots.log_uniform(4, 14) + lots.uniform(0, 1)
        lined = seen & (phase % 1 < _LINE_SHARE)
        return torch.where(lots.chance(self.lines) & (lined.sum(1, keepdim=True) > _FEWEST_POINTS), lined, seen)


def _floor(points: Tensor, whole: Tensor, lots: _Lots) -> Tensor:
    """`(B, N, 3)`: a disc or a rectangle under each cloud, mostly a little wider than it."""
    low, high = points.amin(1), points.amax(1)
    middle, half = ((high + low) / 2)[:, ::2], ((high - low) / 2)[:, ::2]
    half = torch.where(lots.chance(0.6), half.amax(1, keepdim=True) * lots.uniform(1, 1.3), half)
    wide = whole & lots.chance(0.3)
    half = half * torch.where(wide, lots.log_uniform(1.4, 3.5), lots.uniform(1.05, 1.5)) + lots.uniform(0.02, 0.15)
    first, second = lots.uniform(0, 1, 2, points.shape[1]).unbind(1)
    radius, angle = first.sqrt(), 2 * math.pi * second
    is_round = lots.chance(0.5)
    x = half[:, :1] * torch.where(is_round, radius * angle.cos(), 2 * first - 1)
    z = half[:, 1:] * torch.where(is_round, radius * angle.sin(), 2 * second - 1)
    turn = lots.uniform(0, math.pi) * lots.chance(0.4)
    middle = middle + half * lots.uniform(-0.3, 0.3, 2) * wide
    x, z = x * turn.cos() - z * turn.sin() + middle[:, :1], x * turn.sin() + z * turn.cos() + middle[:, 1:]
    return torch.stack([x, low[:, 1:2].expand_as(x), z], dim=-1)


def visible(image: Tensor, depth: Tensor, sharpness: Tensor) -> Tensor:
    """`(B, N)`: the points that a paraboloid pushed in from the camera touches, given their `(2, B, N)` image places.

    This is hidden-point removal (Katz et al. 2007) as an opening of a depth image, which needs no convex hull. The
    paraboloid is depth = -sharpness r^2; a sharper one `(B, 1)` reaches through smaller gaps.
    """
    low, high = image.amin(2, keepdim=True), image.amax(2, keepdim=True)
    pixel = (high - low).amax(0).clamp_min(1e-6) / (_PIXELS - 1)
    column, row = ((image - low) / pixel).round().long()
    cells = row * _PIXELS + column
    nearest = depth.new_full((len(depth), _PIXELS**2), _FAR).scatter_reduce_(1, cells, depth, "amin")
    step = (sharpness * pixel.square())[..., None]
    opened = -_eroded(-_eroded(nearest.view(-1, _PIXELS, _PIXELS), step, _FAR), step, _FAR)
    # A slanted surface spans more than one depth within a pixel.
    return depth <= opened.flatten(1).gather(1, cells) + pixel


def _eroded(images: Tensor, step: Tensor, outside: float) -> Tensor:
    for _ in range(2):
        padded = F.pad(images, (0, 0, _REACH, _REACH), value=outside)
        for shift in range(1, _REACH + 1):
            above, below = (padded[:, _REACH + offset :][:, :_PIXELS] for offset in (-shift, shift))
            images = torch.minimum(images, torch.minimum(above, below) + step * shift**2)
        images = images.mT.contiguous()
    return images
