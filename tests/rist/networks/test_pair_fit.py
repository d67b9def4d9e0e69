import pytest
import torch

from rist.networks.oriented import OrientedRist
from rist.networks.outline import depths
from rist.networks.pair_fit import bent
from tests.tiny_data import tiny_shape
from vncore.clouds import to_unit_ball, to_unit_spread
from vncore.neighbors import farthest_rows, gather_rows
from vncore.network import Network
from vncore.protocols import Orientation, select_shapes
from vncore.rotations import angle_between, random_rotations


def cloud(name, count=400):
    return to_unit_ball(torch.tensor(tiny_shape("chair", name, count).points, dtype=torch.float32))[None]


class Lost(Network):
    """Is sure that each shape is upright as it is given."""

    def orient(self, points):
        return Orientation(torch.eye(3).expand(len(points), 1, 3, 3), torch.ones(len(points), 1))


@pytest.fixture
def network():
    torch.manual_seed(0)
    return OrientedRist(Lost(), 16).eval().requires_grad_(False)


def test_principal_axes_overrule_an_orienter_that_is_lost(network):
    turn = random_rotations(1, torch.Generator().manual_seed(1))
    chair = cloud("a", 1600)
    pair = network.encode(chair[:, :800]), network.encode(chair[:, 800:] @ turn)
    assert angle_between(network.correspond(*pair).rotation, turn) < 10
    network.by_axes = False
    torch.testing.assert_close(network.correspond(*pair).rotation[0], torch.eye(3))


def test_a_batch_matches_as_its_pairs_do(network):
    turn = random_rotations(1, torch.Generator().manual_seed(1))
    sources, targets = (network.encode(torch.cat(pair)) for pair in ([cloud("a")] * 2, [cloud("b"), cloud("c") @ turn]))
    together = network.correspond(sources, targets)
    for row in range(2):
        alone = network.correspond(*(select_shapes(code, slice(row, row + 1)) for code in (sources, targets)))
        torch.testing.assert_close(together.costs[row], alone.costs[0], atol=1e-4, rtol=0)


def test_a_bend_leaves_a_copy_alone_and_takes_out_a_stretch():
    points = to_unit_spread(cloud("a"))
    anchors = farthest_rows(points, 200)
    torch.testing.assert_close(bent(points, points, anchors, gather_rows(points, anchors)), points)
    stretched = points * torch.tensor([1, 1.25, 1]) + 0.1
    before, after = (
        (own - stretched).norm(dim=-1).mean()
        for own in (points, bent(points, points, anchors, gather_rows(stretched, anchors)))
    )
    assert after < 0.7 * before


def test_a_part_that_only_the_goal_has_does_not_drag_the_rest():
    points = to_unit_spread(cloud("a"))
    anchors = farthest_rows(points, 200)
    goals = torch.cat([gather_rows(points, anchors), 0.1 * points[:, :100] + torch.tensor([0, 3, 0])], dim=1)
    assert (bent(points, points, anchors, goals) - points).norm(dim=-1).max() < 0.01


def test_depths_tell_the_upper_of_two_plates_from_the_lower():
    plate = torch.cartesian_prod(torch.linspace(-1, 1, 30), torch.zeros(1), torch.linspace(-1, 1, 30))
    lift = torch.tensor([0, 0.5, 0])
    from_above, from_below = depths(torch.cat([plate + lift, plate - lift])[None])[0, :, 2:4].T
    assert from_above[:900].max() == from_below[900:].max() == 0
    assert from_above[900:].min() > 0.9 and from_below[:900].min() > 0.9
    assert depths(100 * plate[None]).isfinite().all()
