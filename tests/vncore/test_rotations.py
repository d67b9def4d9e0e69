import math

import pytest
import roma
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kstest

from vncore.rotations import (
    angle_between,
    cube_rotations,
    gram_schmidt,
    matrix_to_rotvec,
    nearest_rotation,
    random_rotations,
    rotvec_to_matrix,
)

vectors = st.lists(st.sampled_from([0.0, 1.0, -1.0, 1e-20, 0.3, 1e4]), min_size=3, max_size=3).map(torch.tensor)


def test_random_rotations_are_uniform():
    rotations = random_rotations(4000, torch.Generator().manual_seed(0))
    angles = angle_between(rotations, torch.eye(3)).deg2rad()
    assert kstest((angles - angles.sin()) / math.pi, "uniform").pvalue > 0.01
    assert rotations.mean(0).abs().max() < 0.04


def test_the_cube_has_24_rotations_and_the_first_four_are_a_group():
    cube = cube_rotations()
    assert len(cube.unique(dim=0)) == 24
    assert torch.equal(cube[0], torch.eye(3))
    assert cube[[5, 22]].tolist() == [[[1, 0, 0], [0, 0, 1], [0, -1, 0]], [[0, 0, 1], [0, 1, 0], [-1, 0, 0]]]
    assert len((cube[:4, None] @ cube[:4]).flatten(0, 1).unique(dim=0)) == 4


@settings(derandomize=True, max_examples=200, deadline=None)
@given(vectors, vectors)
def test_gram_schmidt_always_gives_a_rotation(first, second):
    rotation = gram_schmidt(first, second)
    torch.testing.assert_close(rotation @ rotation.T, torch.eye(3))
    assert torch.linalg.det(rotation).item() == pytest.approx(1, abs=1e-5)


def test_conversions_agree_with_roma():
    generator = torch.Generator().manual_seed(0)
    axes = torch.nn.functional.normalize(torch.randn(50, 1, 3, generator=generator, dtype=torch.float64), dim=-1)
    turns = axes * torch.tensor([0, 1e-9, 1e-3, 1, 3, math.pi - 1e-6], dtype=torch.float64)[:, None]
    rotations = rotvec_to_matrix(turns)
    torch.testing.assert_close(rotations, roma.rotvec_to_rotmat(turns))
    torch.testing.assert_close(matrix_to_rotvec(rotations), turns)
    torch.testing.assert_close(rotvec_to_matrix(matrix_to_rotvec(cube_rotations())), cube_rotations())
    torch.testing.assert_close(angle_between(rotations, torch.eye(3)).deg2rad(), turns.norm(dim=-1))
    matrices = torch.randn(50, 3, 3, generator=generator, dtype=torch.float64)
    torch.testing.assert_close(nearest_rotation(matrices), roma.special_procrustes(matrices))


def test_a_seed_gives_the_rotations_of_its_normal_quaternions():
    quaternions = torch.randn(9, 4, generator=torch.Generator().manual_seed(3), dtype=torch.float64)
    expected = roma.unitquat_to_rotmat(roma.quat_normalize(quaternions)).float()
    torch.testing.assert_close(random_rotations(9, torch.Generator().manual_seed(3)), expected)


def test_no_turn_has_a_finite_gradient():
    assert torch.autograd.gradcheck(rotvec_to_matrix, torch.zeros(3, dtype=torch.float64, requires_grad=True))
