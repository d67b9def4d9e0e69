"""Random changes to training clouds, made on the device that holds them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from vncore.clouds import to_unit_ball
from vncore.damage import cut_by_plane, heights_along, lowest_share, with_noise
from vncore.errors import InputError
from vncore.ops.constants import constant

from .scanning import Scanning

# Stored points are in random order, so the first few stand for all.
_QUANTILE_SAMPLE, _WHOLE_SAMPLE = 256, 1024
_LEAST_KEPT = 0.02


class Augmented(NamedTuple):
    points: Tensor
    """`(B, count, 3)`, in the unit ball."""
    rows: Tensor
    """`(B, count)`: the stored row of each point."""
    on_floor: Tensor
    """`(B, count)`: the points that are floor, and not that row."""
    has_floor: Tensor
    """`(B,)`."""
    whole: Tensor
    """`(B, 4)`: the mean and RMS radius of the undamaged object, in RMS radii of `points`."""


@dataclass
class Augmentation:
    """How training clouds are changed, in their stored pose. The defaults only resample.

    Args:
        stretch: Standard deviation of the logarithm of each axis's scale: one for all, or one each for x, y and z.
        mirror: Mirror half of the clouds from left to right (z to -z).
        damaged: The share of clouds that get the noise, the patch, the cut and the uneven density, each by its own lot.
        noise: Standard deviation of Gaussian noise, in radii of the shape.
        patch: The share of the points that is removed around a random point.
        cut: The share of the points that is cut away by a random plane.
        uneven_density: How steeply the density of points falls along a random direction.
        vary_strength: Draw each damage's strength between 0 and the value given.
        warp: Standard deviation of a, where each coordinate x becomes x + a x^2. Faces along the axes stay flat.
        scanning: Views, scan lines and floors, which come before the rest.
    """

    stretch: float | tuple[float, float, float] = 0.0
    mirror: bool = False
    damaged: float = 1.0
    noise: float = 0.0
    patch: float = 0.0
    cut: float = 0.0
    uneven_density: float = 0.0
    vary_strength: bool = False
    warp: float = 0.0
    scanning: Scanning = field(default_factory=Scanning)

    def __post_init__(self) -> None:
        if isinstance(self.stretch, list):
            self.stretch = tuple(self.stretch)
        stretch = torch.tensor(self.stretch).min().item()
        if min(stretch, self.noise, self.patch, self.cut, self.uneven_density, self.damaged, self.warp) < 0:
            raise InputError("augmentation strengths must not be negative")
        if self.patch + self.cut >= 1:
            raise InputError("augmentation.patch and augmentation.cut together would remove the whole shape")

    def __call__(self, points: Tensor, count: int, generator: torch.Generator) -> Augmented:
        """`count` changed points of each cloud `(B, N, 3)`."""
        batch, size, _ = points.shape

        def uniform(*shape: int) -> Tensor:
            return torch.rand(batch, *shape, generator=generator, device=points.device)

        def normal(*shape: int) -> Tensor:
            return torch.randn(batch, *shape, generator=generator, device=points.device)

        def strength(limit: float) -> Tensor:
            return limit * (uniform(1) < self.damaged) * (uniform(1) if self.vary_strength else 1)

        whole = points[:, :_WHOLE_SAMPLE]
        points, seen, on_floor, has_floor = self.scanning(points, generator)
        weights = seen.float()
        if self.uneven_density:
            weights = weights * (heights_along(points, normal(1, 3)) * strength(self.uneven_density)).exp()
        kept = seen
        if self.patch:
            center = points.gather(1, (uniform(1, 1) * size).long().expand(-1, -1, 3))
            kept = kept & ~lowest_share((points - center).square().sum(-1), strength(self.patch), _QUANTILE_SAMPLE)
        if self.cut:
            kept = kept & ~cut_by_plane(points, normal(1, 3), strength(self.cut), _QUANTILE_SAMPLE)
        # A cut could take all that a camera saw.
        weights = weights * torch.where(
            kept.sum(1, keepdim=True) >= _LEAST_KEPT * seen.sum(1, keepdim=True), kept, seen
        )
        rows = _systematic_sample(weights, count, uniform(1))
        # Starting anywhere makes every prefix of the rows a fresh sample too.
        rows = rows.gather(1, (torch.arange(count, device=points.device) + (uniform(1) * count).long()) % count)
        points = points.gather(1, rows[..., None].expand(-1, -1, 3))

        if self.warp:
            bends = self.warp * normal(1, 3)
            # A wide floor reaches far outside the unit ball, where the parabola would fold it back.
            points, whole = (cloud + bends * cloud.square().clamp_max(1) for cloud in (points, whole))
        scales = points.new_ones(batch, 1, 3)
        if self.stretch:
            scales = (constant(self.stretch, points) * normal(1, 3)).exp()
        if self.mirror:
            scales[..., 2:] *= torch.where(uniform(1, 1) < 0.5, -1, 1)
        points, whole = points * scales, whole * scales
        if self.noise:
            points = with_noise(points, strength(self.noise)[..., None], normal(count, 3))
        extent = torch.cat([whole.mean(1) - points.mean(1), _spread(whole)], dim=1) / _spread(points)
        return Augmented(to_unit_ball(points), rows, on_floor.gather(1, rows), has_floor, extent)


def _spread(points: Tensor) -> Tensor:
    return (points - points.mean(1, keepdim=True)).square().mean(1).sum(1, keepdim=True).sqrt().clamp_min(1e-6)


def _systematic_sample(weights: Tensor, count: int, phase: Tensor) -> Tensor:
    """Rows in proportion to their weights, repeated only where a weight asks for more than one."""
    total = weights.cumsum(1)
    marks = (torch.arange(count, device=weights.device) + phase) / count * total[:, -1:]
    return torch.searchsorted(total, marks, right=True).clamp_max(weights.shape[1] - 1)
