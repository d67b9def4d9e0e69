import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from datamodules.augmentation import Augmentation
from datamodules.scanning import Scanning, visible
from vncore.errors import InputError


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def spheres(count):
    return F.normalize(torch.randn(count, 2048, 3, generator=seeded()), dim=-1)


def test_a_sphere_shows_its_front_and_hides_its_back():
    x, y, z = spheres(1).unbind(-1)
    seen = visible(torch.stack([x, y]), 3 - z, torch.tensor([[10.0]]))
    assert seen[z > 0.6].float().mean() > 0.97
    assert seen[z < -0.3].float().mean() < 0.05


def test_the_whole_object_of_a_view_lies_behind_it_and_is_larger():
    changed = Augmentation(scanning=Scanning(views=1))(spheres(8), 512, seeded())
    spread = changed.points.square().sum(-1).mean(1).sqrt()
    whole = changed.whole * spread[:, None]
    radii = (changed.points - whole[:, None, :3]).norm(dim=-1) / whole[:, 3:]
    torch.testing.assert_close(radii, torch.ones_like(radii), atol=0.08, rtol=0)
    assert (changed.whole[:, :3].norm(dim=1) > 0.3).all()


def test_a_floor_is_level_lowest_and_wider_than_the_object():
    scan = Scanning(floor=1)(spheres(8), seeded())
    assert scan.has_floor.all()
    for points, on_floor in zip(scan.points, scan.on_floor, strict=True):
        assert (points[on_floor, 1] == points[:, 1].min()).all()
        assert points[on_floor][:, ::2].norm(dim=1).max() > 1


@settings(derandomize=True, deadline=None, max_examples=15, database=None)
@given(st.integers(0, 999), st.lists(st.sampled_from([0, 0.5, 1]), min_size=6, max_size=6), st.sampled_from([0, 1]))
def test_any_scan_gives_finite_clouds_in_the_unit_ball(seed, shares, height):
    augmentation = Augmentation(0.1, True, cut=0.8, patch=0.1, warp=0.1, scanning=Scanning(*shares))
    changed = augmentation(spheres(4) * torch.tensor([1, height, 1]), 64, seeded(seed))
    torch.testing.assert_close(changed.points.norm(dim=-1).amax(1), torch.ones(4))
    assert changed.whole.isfinite().all()


def test_a_share_above_one_is_refused():
    with pytest.raises(InputError, match="between 0 and 1"):
        Scanning(views=2)
