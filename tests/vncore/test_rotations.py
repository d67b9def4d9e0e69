import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kstest

from vncore.rotations import angle_between, cube_rotations, gram_schmidt, random_rotations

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
    assert len((cube[:4, None] @ cube[:4]).flatten(0, 1).unique(dim=0)) == 4


@settings(derandomize=True, max_examples=200, deadline=None)
@given(vectors, vectors)
def test_gram_schmidt_always_gives_a_rotation(first, second):
    rotation = gram_schmidt(first, second)
    torch.testing.assert_close(rotation @ rotation.T, torch.eye(3))
    assert torch.linalg.det(rotation).item() == pytest.approx(1, abs=1e-5)
