"""The general orienter's symmetries and outputs, untrained, and its loss."""

import math

import numpy as np
import pytest
import torch

from choir.losses import GeneralLoss, ScoredLoss
from choir.networks.confidence import twin_shares
from choir.networks.cube_conv import relative_poses
from choir.networks.frames import flat_frame, untied_frame
from choir.networks.general import GeneralChoir
from choir.networks.pose_search import PoseSearch, same_up
from choir.networks.scored import ScoredChoir
from tests.tiny_data import tiny_shape
from vncore.clouds import to_unit_ball, to_unit_spread
from vncore.rotations import angle_between, cube_rotations, matrix_to_rotvec, random_rotations, rotvec_to_matrix

CUBE = cube_rotations()
TURNS = random_rotations(3, torch.Generator().manual_seed(0))


def cloud(kind="chair", count=512):
    return to_unit_ball(torch.tensor(tiny_shape(kind, "a", count).points, dtype=torch.float32))[None]


def square_table():
    """Exactly symmetric under a quarter turn, so two principal axes tie."""
    random = torch.Generator().manual_seed(0)
    top = torch.rand(350, 3, generator=random) * torch.tensor([1, 0.04, 1])
    leg = torch.rand(150, 3, generator=random) * torch.tensor([0.06, -1.2, 0.06]) + torch.tensor([0.9, 0, 0.9])
    quarters = CUBE[same_up(CUBE)[0] > 0]
    return to_unit_ball((torch.cat([top, leg]) @ quarters).flatten(0, 1))[None]


def off_the_axes(rotations):
    return angle_between(rotations[:, None], CUBE).amin(1)


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return GeneralChoir(["chair"], (2, 2, 4)).eval().requires_grad_(False)


def batch(points, **more):
    return {"points": points, "rotation": torch.eye(3).expand(len(points), 3, 3), "seed": 0, **more}


def test_a_cube_rotation_of_the_cloud_only_renumbers_the_poses(network):
    points = to_unit_spread(cloud()).double()
    plain, turned = network(points), network(points @ CUBE[13].T.double())
    assert plain.log_probabilities.std() > 0.01
    for name in ("log_probabilities", "corrections", "level"):
        renumbered = getattr(turned, name)[:, relative_poses(CUBE)[13]]
        torch.testing.assert_close(renumbered, getattr(plain, name), atol=1e-4, rtol=0)
    torch.testing.assert_close(turned.center, plain.center @ CUBE[13].T, atol=1e-4, rtol=0)
    torch.testing.assert_close(turned.kinds, plain.kinds, atol=1e-4, rtol=0)


def test_the_poll_of_a_mirrored_cloud_gives_mirrored_poses(network):
    mirror, frames = torch.tensor([1.0, 1, -1]).double(), torch.eye(3).double()[None]
    best = []
    for points in (cloud().double(), cloud().double() * mirror):
        search = PoseSearch(network, CUBE, to_unit_spread(points), None)
        verdict = search.poll(frames)
        best.append(search.poses(verdict, frames, None)[0, verdict.log_probabilities.argmax()])
    torch.testing.assert_close(best[1], best[0] * mirror * mirror[:, None], atol=1e-4, rtol=0)


def test_a_few_clouds_get_the_verdict_that_they_get_among_many(network):
    clouds = to_unit_spread(cloud() @ torch.cat([TURNS, TURNS.mT]))
    for alone, among in zip(network(clouds[:1]), network(clouds), strict=True):
        torch.testing.assert_close(alone, among[:1], atol=1e-4, rtol=0)


def test_kept_filters_follow_the_weights():
    network, points = GeneralChoir(fields=(1, 1, 2)), to_unit_spread(cloud())
    with torch.no_grad():
        before = network(points).log_probabilities
        network.load_state_dict(GeneralChoir(fields=(1, 1, 2)).state_dict())
        after = network(points).log_probabilities
    assert not torch.allclose(before, after, atol=1e-3)
    torch.testing.assert_close(after, network(points).log_probabilities)


def test_a_known_up_is_kept_by_every_pose(network):
    up = TURNS[:, 0]
    found = network.recognize(cloud() @ TURNS, up)
    torch.testing.assert_close(found.orientation.rotations[:, :, 1], up[:, None].expand(-1, 4, -1))
    torch.testing.assert_close(found.orientation.probabilities.sum(1), torch.ones(3))
    torch.testing.assert_close(torch.linalg.det(found.orientation.rotations), torch.ones(3, 4))


@pytest.mark.parametrize("frame", [flat_frame, untied_frame])
def test_tied_principal_axes_still_give_the_faces_frame(frame):
    angles = off_the_axes(frame(square_table() @ TURNS) @ TURNS.mT)
    assert angles.max() < min(3, angles.min() + 0.05)


@pytest.mark.parametrize("shape", ["plane", "line", "point"])
def test_the_flat_frame_of_a_degenerate_cloud_is_a_rotation(shape):
    scale = {"plane": [1.0, 2, 0], "line": [1.0, 0, 0], "point": [0.0, 0, 0]}[shape]
    frame = flat_frame(cloud() * torch.tensor(scale))
    torch.testing.assert_close(torch.linalg.det(frame), torch.ones(1))


def test_only_symmetries_about_up_are_twins():
    turns = rotvec_to_matrix(math.pi * torch.tensor([[0, 0, 0], [0, 0.5, 0], [0, 1, 0], [1, 0, 0]]))[None]
    box = torch.rand(1, 2048, 3, generator=torch.Generator().manual_seed(0)) * torch.tensor([2, 1, 1])
    shares = [
        twin_shares(to_unit_spread(points), turns)[0].round().tolist() for points in (square_table(), box, cloud())
    ]
    assert shares == [[1, 1, 1, 0], [1, 0, 1, 0], [1, 0, 0, 0]]


def test_where_only_up_is_known_the_loss_ignores_the_heading():
    network, points = GeneralChoir(fields=(1, 1, 2)), cloud().expand(64, -1, -1)
    with torch.no_grad():
        network.posed.weight.zero_()
        known, unknown = (
            GeneralLoss()(network, batch(points, heading_known=torch.full((64,), flag))) for flag in (True, False)
        )
    assert known["pose"] == pytest.approx(math.log(24), abs=1e-4)
    assert unknown["pose"] == pytest.approx(math.log(6), abs=1e-4)
    assert known["whole"] == 0
    assert known["level"] == pytest.approx(0.2 * math.log(2), abs=1e-4)


class Oracle(ScoredChoir):
    """Knows the aligned cloud, and so the pose of any turned copy of it."""

    def __init__(self, aligned, offset):
        super().__init__(4, 2)
        self.aligned, self.offset = aligned, offset

    def forward(self, points):
        lacking = torch.linalg.lstsq(self.aligned, points).solution[:, None] @ self.cube.mT
        return torch.full((len(points), 24), -math.log(24)), matrix_to_rotvec(lacking) + self.offset


@pytest.mark.parametrize("offset", [0, 0.1])
def test_the_scored_loss_is_cross_entropy_plus_the_corrections_error(offset):
    points = cloud().expand(16, -1, -1)
    terms = ScoredLoss(correction=4)(Oracle(to_unit_spread(points), torch.tensor([offset, 0, 0])), batch(points))
    np.testing.assert_allclose([terms["pose"], terms["correction"]], [math.log(24), 4 * offset], atol=1e-3)
