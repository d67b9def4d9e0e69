"""Damage to evaluation shapes. It depends on each shape's own seed alone."""

import torch
from torch import Tensor

from vncore.clouds import to_unit_ball
from vncore.damage import cut_by_plane, with_noise


def shape_generator(seed: Tensor) -> torch.Generator:
    # The seed itself gave the shape's rotation.
    return torch.Generator().manual_seed(int(seed) + 1)


def corrupt(shapes: dict[str, Tensor], noise: float, cut: float) -> dict[str, Tensor]:
    """Add noise, and cut a share of each shape away by a random plane. Cutting drops the keypoints."""
    points = shapes["points"]
    draws = [torch.randn(points.shape[1] + 1, 3, generator=shape_generator(seed)) for seed in shapes["shape_seed"]]
    directions, offsets = torch.stack(draws).to(points).split([1, points.shape[1]], dim=1)
    changed = dict(shapes, points=with_noise(points, noise, offsets))
    if cut:
        size, count = points.shape[1], round(points.shape[1] * (1 - cut))
        # Half a point more, so that rounding down gives the whole number.
        shares = points.new_full((len(points), 1), (size - count + 0.5) / size)
        kept = cut_by_plane(points, directions, shares).byte().argsort(dim=1, stable=True)[:, :count]
        changed["points"] = changed["points"].take_along_dim(kept[..., None], dim=1)
        changed.pop("keypoints", None)
        if "parts" in shapes:
            changed["parts"] = shapes["parts"].gather(1, kept)
    return dict(changed, points=to_unit_ball(changed["points"]))
