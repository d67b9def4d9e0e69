import pytest
import torch

from choir.losses import AxesLoss
from choir.networks.equivariant import Axes, Choir
from vncore.rotations import angle_between, gram_schmidt, random_rotations

HALF_TURN = torch.diag(torch.tensor([-1.0, 1, -1]))


def batch_of(count, points=1):
    generator = torch.Generator().manual_seed(0)
    rotation = random_rotations(count, generator)
    return {"points": torch.randn(count, points, 3, generator=generator), "rotation": rotation, "seed": 0}


class Answering(Choir):
    def __init__(self, hypothesis, final):
        super().__init__([2, 4], width=8, blocks=1)
        self.answer = Axes(hypothesis[:, :2], final[:, :2])

    def axes(self, points, mistakes=None):
        self.mistakes = mistakes
        return self.answer


def test_the_terms_measure_each_estimate_in_the_stored_pose():
    batch = batch_of(3)
    terms = AxesLoss(hypothesis=0.5, rotation=0.3)(
        Answering(batch["rotation"] / 2, HALF_TURN @ batch["rotation"]), batch
    )
    expected = {"hypothesis": 0.5 * 2 * 0.5**2, "axes": 2.0**2, "rotation": 0.3 * 8**0.5}
    assert {name: term.item() for name, term in terms.items()} == pytest.approx(expected, rel=1e-5)


def test_a_flipped_shape_is_pulled_back():
    batch = batch_of(1)
    final = (HALF_TURN @ batch["rotation"]).requires_grad_()
    AxesLoss()(Answering(batch["rotation"], final), batch)["axes"].backward()
    torch.testing.assert_close(-final.grad[0, 0], 4 * batch["rotation"][0, 0])


def test_mistakes_are_half_turns_about_the_shapes_own_axes_and_are_made_in_training_only():
    batch = batch_of(1000)
    network, loss = Answering(batch["rotation"], batch["rotation"]), AxesLoss(flipped=0.3, wobble=0)
    loss(network, batch)
    stored = batch["rotation"] @ network.mistakes @ batch["rotation"].mT
    torch.testing.assert_close(stored.abs(), torch.eye(3).expand_as(stored), atol=1e-5, rtol=0)
    assert (angle_between(stored, torch.eye(3)) > 90).float().mean().item() == pytest.approx(0.3, abs=0.05)
    loss(network.eval(), batch)
    assert network.mistakes is None


def test_a_mistake_turns_the_frame_that_the_residual_works_in():
    batch, network = batch_of(4, 32), Choir([4, 8], 4, width=8, blocks=1, attention_neighbors=4).eval()
    torch.nn.init.zeros_(network.predictor.head[-1].weight), torch.nn.init.zeros_(network.predictor.head[-1].bias)
    turned = gram_schmidt(*network.axes(batch["points"], batch["rotation"]).final.unbind(1))
    torch.testing.assert_close(turned, network(batch["points"]) @ batch["rotation"].mT, atol=1e-4, rtol=0)
