"""The second opinion on hinged objects, on plates of known sizes."""

import math

import pytest
import torch

import choir
from choir.losses import HingedLoss
from choir.networks.general import GeneralChoir
from choir.networks.hinged import HingedChoir
from choir.networks.plates import MEASURES, plate_measures
from choir.networks.scored import ScoredChoir
from vncore.clouds import to_unit_spread
from vncore.errors import InputError
from vncore.rotations import random_rotations, rotvec_to_matrix

OPENING = rotvec_to_matrix(torch.tensor([0, 0, math.radians(110)]))
UPS = torch.stack([torch.eye(3)[1], -OPENING[:, 1]])[None]
TURNS = random_rotations(3, torch.Generator().manual_seed(0))


def laptop(base=0.06, screen=0.02, seed=0):
    """`(1, 2048, 3)`, given the plates' thicknesses."""
    plates = torch.rand(2, 1024, 3, generator=torch.Generator().manual_seed(seed))
    plates[..., 1] = plates[..., 1].round() * torch.tensor([[-base], [screen]])
    plates[..., 2] *= 1.4
    return to_unit_spread(torch.cat([plates[0], plates[1] @ OPENING.T])[None])


@pytest.fixture(scope="module")
def shipped():
    return choir.load("laptop").orienter


def test_thickness_is_measured_though_the_normals_are_off():
    tilted = UPS @ rotvec_to_matrix(torch.tensor([0.02, 0, 0.02]))
    base, screen = plate_measures(laptop(), tilted)[0, :, 0]
    assert (base - screen).exp() == pytest.approx(3, rel=0.1)


def test_measures_ignore_the_pose_and_the_order_of_points_and_follow_that_of_the_plates():
    cloud, ups, turns = laptop().double(), UPS.double(), torch.linalg.qr(TURNS.double()).Q
    changed = plate_measures(cloud.flip(1) @ turns, ups.flip(1) @ turns)
    torch.testing.assert_close(changed.flip(1), plate_measures(cloud, ups).expand(3, 2, MEASURES))


@pytest.mark.parametrize("scale", [(1, 0, 1), (1, 0, 0), (0, 0, 0)], ids=["plane", "line", "point"])
@pytest.mark.parametrize("ups", [UPS, UPS[:, [0, 0]]], ids=["open", "parallel"])
def test_measures_of_a_degenerate_cloud_are_finite(scale, ups):
    assert plate_measures(laptop() * torch.tensor(scale), ups).isfinite().all()


def test_the_loss_teaches_which_plate_is_the_base(shipped):
    torch.manual_seed(0)
    network, odd = HingedChoir("laptop"), torch.cat([laptop(0.02, 0.07, seed) for seed in range(2)])
    optimizer = torch.optim.Adam(network.score.parameters(), 0.03)
    for step in range(8):
        optimizer.zero_grad()
        HingedLoss()(network, {"points": odd, "rotation": torch.eye(3), "seed": step})["base"].backward()
        optimizer.step()
    assert network.eval()(laptop(0.02, 0.06, seed=5), UPS) > 2
    assert shipped(laptop(0.02, 0.06, seed=5), UPS) < -1


@pytest.mark.parametrize("opinion", [-30.0, 30.0])
def test_a_strong_opinion_decides_the_pose_unless_up_is_given(shipped, monkeypatch, opinion):
    monkeypatch.setattr(shipped, "forward", lambda clouds, ups: torch.full((len(clouds),), opinion))
    points = laptop() @ TURNS
    found = shipped.recognize(points)
    up = (found.orientation.rotations[:, 0] @ TURNS.mT)[:, 1]
    assert (up @ UPS[0, int(opinion < 0)]).min() > 0.99
    assert found.orientation.probabilities.sum(1).max() <= 1 + 1e-6
    torch.testing.assert_close(shipped.recognize(points, TURNS[:, 1]).orientation.rotations[:, 0, 1], TURNS[:, 1])


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="orienter must be a GeneralChoir"):
        HingedChoir(ScoredChoir(4, 2))
    with pytest.raises(InputError, match="trust"):
        HingedChoir(GeneralChoir(fields=(1, 1, 2)), trust=2)
