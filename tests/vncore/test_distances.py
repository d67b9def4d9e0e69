import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from datamodules.sources.generated import generate_shape
from tests.equivariance import assert_equivariant
from tests.literal import operators as literal
from tests.literal.compare import assert_agree, cloud
from vncore.clouds import to_unit_ball
from vncore.distances import chamfer_distance, earth_movers_distance
from vncore.ops.assignment import assignment, auction

IN_TURN_MARGIN = 1.1
AUCTION_MARGIN = 1.25
quick = settings(max_examples=20, derandomize=True, deadline=None, database=None)


def airplane(name, count):
    return to_unit_ball(torch.tensor(generate_shape("airplane", name, count).points).float())


@quick
@given(st.integers(1, 3), st.integers(1, 40), st.integers(1, 40), st.booleans())
def test_chamfer_agrees_with_a_slow_loop(batch, first_count, second_count, squared):
    def one_way(points, others):
        return torch.stack([(others - point).norm(dim=-1).min() ** (1 + squared) for point in points]).mean()

    def slow(_, first, second):
        return torch.stack([one_way(a, b) + one_way(b, a) for a, b in zip(first, second, strict=True)])

    clouds = cloud(batch, first_count, 3), cloud(batch, second_count, 3, seed=2)
    assert_agree(lambda _, a, b: chamfer_distance(a, b, squared), slow, nn.Identity(), *clouds)


def test_further_columns_choose_the_nearest_point_and_do_not_count():
    first, second = torch.tensor([[[0.0, 0, 0, 9]]]), torch.tensor([[[1.0, 0, 0, 0], [2, 0, 0, 9]]])
    assert chamfer_distance(first, second).item() == 4 + (1 + 4) / 2


@pytest.mark.parametrize("squared", [False, True])
def test_emd_of_small_clouds_is_exact(squared):
    assert_agree(
        lambda _, a, b: earth_movers_distance(a, b, squared),
        lambda _, a, b: literal.earth_movers_distance(a, b, squared),
        nn.Identity(),
        cloud(3, 37, 3),
        cloud(3, 37, 3, seed=2),
    )


@pytest.mark.parametrize("count", [37, 1000, 1025])
def test_the_auction_is_within_its_margin_of_the_exact_assignment(count, monkeypatch):
    """On a good reconstruction, a shrunken one, a collapsed one, and another shape."""
    target, noise = airplane("target", count), cloud(count, 3).float()
    first = torch.stack([target + 0.03 * noise, 0.6 * target, 0.05 * noise, airplane("other", count)])
    second = target.expand_as(first)
    exact = literal.earth_movers_distance(first.double(), second.double())
    # Without the loops the points bid all at once, as they do on a GPU.
    for loops, margin in ("1", IN_TURN_MARGIN), ("0", AUCTION_MARGIN):
        monkeypatch.setenv("VNCORE_KERNELS", loops)
        paired = (first - target[auction(first, second, False)]).norm(dim=-1).mean(-1)
        for ratios in paired / exact, earth_movers_distance(first, second) / exact:
            assert ratios.min() > 1 - 1e-5 and ratios.max() < margin, ratios


@quick
@given(st.integers(1, 40), st.sampled_from([0.0, 1e-20, 1.0, 1e25]), st.booleans(), st.booleans())
def test_the_auction_always_gives_a_permutation(count, scale, ties, squared):
    first, second = scale * cloud(2, count, 3).float(), cloud(2, count, 3, seed=2).float()
    rows = auction(*(points.round() if ties else points for points in (first, second)), squared)
    assert torch.equal(rows.sort().values, torch.arange(count).expand(2, -1))


def test_a_shuffled_copy_is_paired_with_itself():
    points, order = cloud(1, 600, 3).float(), cloud(600).argsort()
    assert torch.equal(assignment(points[:, order], points, False)[0], order)


@pytest.mark.parametrize("distance", [chamfer_distance, earth_movers_distance])
class TestBothDistances:
    def test_ignore_rotation(self, distance):
        assert_equivariant(distance, cloud(3, 30, 3), cloud(3, 30, 3, seed=2), gives="invariant")

    @pytest.mark.parametrize("count", [100, 600])
    def test_far_from_the_origin(self, distance, count):
        first, second = (1000 * cloud(1, count, 3, seed=seed).round(decimals=3).float() for seed in range(2))
        torch.testing.assert_close(distance(first + 1e6, second + 1e6), distance(first, second), rtol=0.03, atol=0)

    def test_equal_clouds_have_a_finite_gradient(self, distance):
        points = cloud(1, 9, 3).requires_grad_()
        distance(points, points.detach(), False).sum().backward()
        assert points.grad.isfinite().all()

    @pytest.mark.parametrize("count", [9, 600])
    def test_nan_shows_in_the_result(self, distance, count):
        assert distance(torch.full((1, count, 3), torch.nan), cloud(1, count, 3).float()).isnan().all()


def test_emd_refuses_clouds_of_different_sizes():
    with pytest.raises(ValueError, match="one shape"):
        earth_movers_distance(torch.zeros(1, 4, 3), torch.zeros(1, 5, 3))
