import pytest
import torch

from choir.losses import PairLoss
from choir.networks.baselines import PrincipalAxes
from choir.networks.equivariant import Choir
from choir.networks.moment_grid import moment_grid, turned_grids
from choir.networks.scored import ScoredChoir
from choir.networks.segmenters import PartSegmenter
from tests.equivariance import assert_equivariant
from tests.tiny_data import tiny_shape
from vncore.clouds import to_unit_ball, to_unit_spread
from vncore.rotations import angle_between, cube_rotations, random_rotations

SMALL = {"channels": [6, 10], "neighbors": 6, "width": 16, "blocks": 2, "attention_neighbors": 4}
ORIENTERS = {
    "paper": lambda: Choir(**SMALL),
    "sparse": lambda: Choir(**SMALL, moments=True, support_points=40),
    "no residual": lambda: Choir(**SMALL, residual="none"),
    "scored": lambda: ScoredChoir(8, 8),
    "pca": PrincipalAxes,
}
LINE = torch.linspace(-1, 1, 64)[:, None]
DEGENERATE = {
    "planar": torch.cat([LINE, (7 * LINE).sin(), 0 * LINE], 1),
    "collinear": LINE * torch.tensor([1.0, 2, 3]),
    "duplicated": torch.ones(64, 3),
    "two places": torch.eye(3)[:2].repeat(32, 1),
    "symmetric": torch.cartesian_prod(*[torch.arange(4.0)] * 3),
    "tiny": torch.eye(3),
}


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def clouds(dtype=torch.float32):
    return to_unit_ball(
        torch.stack([torch.tensor(tiny_shape(name, "a", 100).points) for name in ("chair", "car", "airplane")])
    ).to(dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("name", ORIENTERS)
def test_orienters_are_equivariant_rotations(name, training, dtype):
    network = ORIENTERS[name]().to(dtype).train(training)
    assert_equivariant(lambda points: network.orient(points).rotations, clouds(dtype))
    rotations, probabilities = network.orient(clouds(dtype))
    torch.testing.assert_close(torch.linalg.det(rotations), torch.ones_like(probabilities))
    assert (probabilities.diff() <= 0).all()
    assert (probabilities.sum(1) <= 1 + 1e-6).all()


def test_the_variant_point_transformer_is_not_equivariant():
    with pytest.raises(AssertionError, match="not equivariant"):
        assert_equivariant(Choir(**SMALL, residual="variant").eval(), clouds())


@pytest.mark.parametrize("shape", DEGENERATE)
@pytest.mark.parametrize("name", ORIENTERS)
def test_degenerate_clouds_give_a_rotation(name, shape):
    rotation = ORIENTERS[name]().eval().orient(to_unit_ball(DEGENERATE[shape][None])).rotations[0, 0]
    torch.testing.assert_close(rotation @ rotation.T, torch.eye(3))
    assert torch.linalg.det(rotation).item() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("shape", DEGENERATE)
def test_degenerate_clouds_give_finite_gradients(shape):
    network, turns = Choir(**SMALL), random_rotations(2, torch.Generator().manual_seed(0))
    batch = {"points": to_unit_ball(DEGENERATE[shape]) @ turns, "rotation": turns, "partners": torch.tensor([[1], [0]])}
    PairLoss()(network, batch)["pair"].backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_the_pair_loss_is_equation_7():
    network, turns = Choir(**SMALL).eval(), random_rotations(2, torch.Generator().manual_seed(0))
    points = clouds()[:2] @ turns
    first, second = network(points)
    loss = PairLoss()(network, {"points": points, "rotation": turns, "partners": torch.tensor([[1], [0]])})["pair"]
    torch.testing.assert_close(loss, (first.T @ second - turns[0].T @ turns[1]).square().sum(), atol=1e-4, rtol=1e-3)


def test_the_stored_rotation_takes_the_learned_frame_to_the_training_sets():
    network, chair = Choir(**SMALL).eval(), clouds()[:1]
    for _ in range(200):
        network.track_frame(network(chair))
    assert angle_between(network(chair), torch.eye(3)) > 5
    assert angle_between(network.orient(chair).rotations[0], torch.eye(3)) < 0.01


def test_turned_grids_are_the_grids_of_turned_clouds_in_any_row_order():
    points, cube = to_unit_spread(clouds(torch.float64)), cube_rotations().double()
    expected = torch.stack([moment_grid(points.flip(1) @ turn.T, 8) for turn in cube], dim=1)
    torch.testing.assert_close(turned_grids(moment_grid(points, 8), cube, 8), expected)


@pytest.mark.parametrize("options", [{"trunk": "vn_dgcnn"}, {"orienter": PrincipalAxes()}])
def test_segmenters_are_invariant_and_name_only_their_categorys_parts(options):
    network = PartSegmenter({"table": 3, "cap": 2}, width=9, neighbors=5, **options).double().eval()
    network.use_categories(["table", "cap"])

    def segment(points):
        return network.segment(points, torch.tensor([0, 1, 1]))

    assert_equivariant(lambda points: segment(points)[..., :2], clouds(torch.float64), gives="invariant")
    assert (segment(clouds(torch.float64))[..., 2].amax(1) > -100).tolist() == [True, False, False]
