import pytest
import torch

from choir.networks.baselines import PrincipalAxes
from rist.losses.canonical import CanonicalLoss
from rist.networks.descriptors import descriptors, local_moments
from rist.networks.oriented import OrientedRist
from tests.tiny_data import tiny_shape
from vncore.clouds import to_unit_ball, to_unit_spread
from vncore.rotations import random_rotations

PARTNERS = [[1, 2], [2, 0], [0, 1]]
COUNT = 40


@pytest.fixture
def case():
    torch.manual_seed(0)
    stored = to_unit_ball(torch.stack([torch.tensor(tiny_shape("chair", name, 120).points) for name in "abc"]).double())
    rotation = random_rotations(3, torch.Generator().manual_seed(0), torch.float64)
    batch = {"points": stored @ rotation, "rotation": rotation, "partners": torch.tensor(PARTNERS), "seed": 3}
    return OrientedRist(PrincipalAxes(), 16).double(), to_unit_spread(stored), batch


@torch.no_grad()
def test_the_terms_equal_a_loop_over_pairs(case):
    network, clouds, batch = case
    positions = clouds[:, :COUNT]
    hints = descriptors(local_moments(positions, clouds))
    local, shape = network.encoder(positions, hints)

    def laid(start, end):
        return network.decode(local[start] @ shape[end, :-1] + shape[end, -1])

    cross, smoothness = [], []
    for start, ends in enumerate(PARTNERS):
        around = torch.cdist(positions[start], positions[start]).argsort(1)[:, 1:9]
        for end in ends:
            apart = torch.cdist(laid(start, end), positions[end]) ** 2
            cost = apart + (0.5 * torch.cdist(hints[start], hints[end])) ** 2
            cross.append(sum(apart.gather(axis, cost.argmin(axis, keepdim=True)).mean() for axis in (0, 1)))
            moves = laid(start, end) - positions[start]
            smoothness.append((moves[around] - moves[:, None]).square().sum(-1).mean())
    own = [(laid(row, row) - positions[row]).square().sum(-1).mean() for row in range(3)]
    expected = {"self": sum(own) / 3, "cross": sum(cross) / 6, "smoothness": 2 * sum(smoothness) / 6}
    torch.testing.assert_close(CanonicalLoss(COUNT, 0.5, smoothness=2, wobble=0)(network, batch), expected)


@torch.no_grad()
def test_the_wobble_depends_on_the_seed_alone(case):
    network, _, batch = case
    first, again, other = (CanonicalLoss(COUNT)(network, batch | {"seed": seed})["self"] for seed in (1, 1, 2))
    assert first == again != other
