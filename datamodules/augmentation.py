"""Random changes to training clouds, made on the device that holds them."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from vncore.clouds import to_unit_ball
from vncore.errors import InputError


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
    """

    stretch: float | tuple[float, float, float] = 0.0
    mirror: bool = False
    damaged: float = 1.0
    noise: float = 0.0
    patch: float = 0.0
    cut: float = 0.0
    uneven_density: float = 0.0
    vary_strength: bool = False

    def __post_init__(self) -> None:
        stretch = torch.tensor(self.stretch).min().item()
        if min(stretch, self.noise, self.patch, self.cut, self.uneven_density, self.damaged) < 0:
            raise InputError("augmentation strengths must not be negative")
        if self.patch + self.cut >= 1:
            raise InputError("augmentation.patch and augmentation.cut together would remove the whole shape")

    def __call__(self, points: Tensor, count: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """`count` changed points of each cloud `(B, N, 3)`, and their rows `(B, count)`."""
        batch, size, _ = points.shape

        def uniform(*shape: int) -> Tensor:
            return torch.rand(batch, *shape, generator=generator, device=points.device)

        def normal(*shape: int) -> Tensor:
            return torch.randn(batch, *shape, generator=generator, device=points.device)

        def strength(limit: float) -> Tensor:
            return limit * (uniform(1) < self.damaged) * (uniform(1) if self.vary_strength else 1)

        def heights() -> Tensor:
            return (points * F.normalize(normal(1, 3), dim=-1)).sum(-1)

        def lowest(values: Tensor, share: Tensor) -> Tensor:
            # Stored points are in random order, so a few of them give the quantile.
            sample = values[:, :256].sort().values
            return (values < sample.gather(1, (share * sample.shape[1]).long())) & (share > 0)

        weights = torch.ones(batch, size, device=points.device)
        if self.uneven_density:
            weights = (heights() * strength(self.uneven_density)).exp()
        if self.patch:
            center = points.gather(1, (uniform(1, 1) * size).long().expand(-1, -1, 3))
            weights = weights * ~lowest((points - center).square().sum(-1), strength(self.patch))
        if self.cut:
            weights = weights * ~lowest(heights(), strength(self.cut))
        rows = _systematic_sample(weights, count, uniform(1))
        # Starting anywhere makes every prefix of the rows a fresh sample too.
        rows = rows.gather(1, (torch.arange(count, device=points.device) + (uniform(1) * count).long()) % count)
        points = points.gather(1, rows[..., None].expand(-1, -1, 3))
        if self.stretch:
            points = points * (points.new_tensor(self.stretch) * normal(1, 3)).exp()
        if self.mirror:
            points = torch.cat([points[..., :2], points[..., 2:] * torch.where(uniform(1, 1) < 0.5, -1, 1)], dim=-1)
        if self.noise:
            points = points + strength(self.noise)[..., None] * normal(count, 3)
        return to_unit_ball(points), rows


def _systematic_sample(weights: Tensor, count: int, phase: Tensor) -> Tensor:
    """Rows in proportion to their weights, repeated only where a weight asks for more than one."""
    total = weights.cumsum(1)
    marks = (torch.arange(count, device=weights.device) + phase) / count * total[:, -1:]
    return torch.searchsorted(total, marks, right=True).clamp_max(weights.shape[1] - 1)
