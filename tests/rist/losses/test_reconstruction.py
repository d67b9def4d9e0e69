import pytest
import torch

from rist.losses import ReconstructionLoss
from tests.tiny_data import tiny_shape
from vncore.clouds import to_unit_ball
from vncore.rotations import random_rotations


class Copying:
    """Reconstructs each point as the same row of the other shape, moved by `shift`."""

    def __init__(self, shift):
        self.shift = torch.tensor([shift, 0, 0])

    def encode(self, points):
        return {"local": points, "shape": points}

    def reconstruct(self, local, shapes):
        return shapes + self.shift


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("shift, guide", [(0.2, 0), (0.75, 0.5)])
def test_the_guide_charges_for_straying_over_a_quarter_radius_from_the_rigid_fit(shift, guide, aligned):
    rotation = random_rotations(2, torch.Generator().manual_seed(0))
    stored = to_unit_ball(torch.tensor(tiny_shape("chair", "a", 200).points).float())
    batch = {"points": stored @ rotation, "rotation": rotation, "partners": torch.tensor([[1], [0]])}
    terms = ReconstructionLoss(mse=3, emd=0, cross_chamfer=0, guide=2, aligned=aligned)(Copying(shift), batch)
    values = {name: value.item() for name, value in terms.items()}
    assert values == pytest.approx({"mse": shift**2, "guide": 2 * guide}, abs=1e-4)
