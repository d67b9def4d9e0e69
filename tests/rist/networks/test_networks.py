from functools import partial

import pytest
import torch

from choir.networks.scored import ScoredChoir
from rist.networks.descriptors import RADII, descriptors, local_moments
from rist.networks.equivariant import Rist
from rist.networks.oriented import OrientedRist
from rist.networks.parts import Encoder, GlobalVectors, Transform
from rist.networks.registration import best_axis_fit, paired_descriptors
from tests.equivariance import assert_equivariant
from tests.tiny_data import tiny_shape
from vncore.clouds import to_unit_ball, to_unit_spread
from vncore.network import Network
from vncore.protocols import Orientation
from vncore.rotations import angle_between, cube_rotations, random_rotations

small_encoder = partial(Encoder, [5, 7], 4, weighted_neighbors=True)
small_rist = partial(Rist, 10, 6, 12, encoder=small_encoder())
VARIANTS = {
    "paper": {},
    "small": {
        "encoder": small_encoder(moments=True, support_points=30),
        "global_vectors": GlobalVectors(frames=2),
        "transform": Transform(layer_norm=True),
        "decoder": "skip",
    },
    "landmarks": {"global_vectors": GlobalVectors(landmarks=3, frames=1)},
    "uv": {"transform": Transform("uv")},
    "global": {"transform": Transform("global")},
    "transforms": {"matching": "transforms"},
}


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def cloud(name, count=90, dtype=torch.float64):
    return to_unit_ball(torch.tensor(tiny_shape("chair", name, count).points))[None].to(dtype)


def reconstruct(network, source, target):
    return network.reconstruct(network.encode(source)["local"], network.encode(target)["shape"][:, None])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_reconstruction_turns_with_its_target_and_not_with_its_source(variant, training, dtype):
    network = small_rist(**VARIANTS[variant]).to(dtype).train(training)
    source, target = cloud("a", 70, dtype), cloud("b", 90, dtype)
    # Landmarks read local covariances, of which float32 keeps three digits where a point has no neighbour.
    check = partial(assert_equivariant, tolerance=1e-2 if (variant, dtype) == ("landmarks", torch.float32) else None)
    check(lambda points: reconstruct(network, source, points), target)
    check(lambda points: reconstruct(network, points, target), source, gives="invariant")


def test_the_mlp_decoder_is_not_equivariant():
    network = small_rist(decoder="mlp").double().eval()
    with pytest.raises(AssertionError, match="not equivariant"):
        assert_equivariant(lambda points: reconstruct(network, points, points), cloud("a"))


@pytest.mark.parametrize("variant", [*VARIANTS, "oriented"])
@torch.no_grad()
def test_rotating_either_input_leaves_the_matches_unchanged(variant):
    network = OrientedRist(ScoredChoir(8, 8), 16) if variant == "oriented" else small_rist(**VARIANTS[variant])
    network.double().eval()
    source, target = cloud("a", 70), cloud("b")
    first, second = random_rotations(2, torch.Generator().manual_seed(0), torch.float64)
    expected = network.correspond(network.encode(source), network.encode(target))
    assert expected.indices.shape == (1, 90)
    assert 0 <= expected.confidence.min() <= expected.confidence.max() <= 1
    for pair in ((source @ first, target), (source, target @ second)):
        match = network.correspond(*map(network.encode, pair))
        assert torch.equal(match.indices, expected.indices)
        torch.testing.assert_close(match.confidence, expected.confidence)


def test_the_embedding_has_the_dot_products_of_the_transforms():
    transform, local = small_rist().transform.double(), torch.randn(5, 12, dtype=torch.float64)
    matrices = local @ transform.weight[:-1].flatten(1) + transform.weight[-1].flatten()
    torch.testing.assert_close(transform.embed(local) @ transform.embed(local).T, matrices @ matrices.T)


def test_local_moments_equal_a_loop_and_turn_with_the_cloud():
    points = to_unit_spread(cloud("a", 500))
    moments = local_moments(points, points)
    for scale, radius in enumerate(RADII):
        weights = (radius**2 - (points[0] - points[0, 7]).square().sum(1)).clamp_min(0)
        covariance = torch.cov(points[0].T, correction=0, aweights=weights) + 1e-4 * torch.eye(3)
        torch.testing.assert_close(
            moments[0, 7, scale, :3], (weights @ points[0] / weights.sum() - points[0, 7]) / radius
        )
        torch.testing.assert_close(moments[0, 7, scale, 3:6], covariance.diagonal() / covariance.trace())
    turn = random_rotations(1, torch.Generator().manual_seed(0), torch.float64)
    torch.testing.assert_close(
        descriptors(moments, turn), descriptors(local_moments(points @ turn.mT, points @ turn.mT))
    )


class Unsure(Network):
    """Slightly prefers the pose that it is given to the same pose upside down."""

    def orient(self, points):
        return Orientation(cube_rotations()[None, :2].to(points), points.new_tensor([[0.55, 0.45]]))


@torch.no_grad()
def test_a_match_overrules_an_unsure_orienter_and_training_leaves_it_frozen():
    network, chair = OrientedRist(Unsure(), 16, descriptor_weight=100).double().train(), cloud("a", 200)
    assert not network.orienter.network.training
    match = network.correspond(network.encode(chair), network.encode(chair @ cube_rotations()[1].double()))
    assert (match.indices[0] == torch.arange(200)).double().mean() > 0.9


def test_the_rigid_fit_finds_the_turn_between_two_samples_of_one_shape():
    turns = random_rotations(2, torch.Generator().manual_seed(0), torch.float64)
    points, partners = cloud("a", 1024).view(2, 512, 3) @ turns, torch.tensor([[1], [0]])
    found = best_axis_fit(points, partners)
    assert angle_between(found[0, 0], turns[0].T @ turns[1]) < 15
    copies = cloud("a", 512) @ turns
    torch.testing.assert_close(*paired_descriptors(copies, partners, best_axis_fit(copies, partners)))
