import doctest
import sys

import numpy as np
import pytest
import torch

import choir
from tests.user_shapes import CLOUD_FORMATS, MESH_FORMATS, TURN, SkewAxes, chair_cloud, degrees_between, save
from vncore.protocols import Orientation

MODEL = choir.OrientModel(SkewAxes())
POINTS = chair_cloud(2000)[0]
POSE = MODEL.orient(POINTS)


def test_docstring_examples():
    assert doctest.testmod(sys.modules["choir.api"]) == (0, 6)


def test_any_pose_gives_one_canonical_cloud():
    moved = POINTS @ TURN.T * 1000 + 1e6
    pose = MODEL.orient(moved)
    canonical = (moved - pose.center) @ pose.rotation.T
    np.testing.assert_allclose(canonical / 1000, (POINTS - POSE.center) @ POSE.rotation.T, atol=1e-4)
    np.testing.assert_allclose(pose.rotation @ pose.rotation.T, np.eye(3), atol=1e-14)
    assert pose.confidence == 0.75 and pose.probabilities.tolist() == [0.75, 0.25]
    assert degrees_between(*pose.rotations) == pytest.approx(180, abs=0.01)


@pytest.mark.parametrize("name", MESH_FORMATS + CLOUD_FORMATS)
def test_every_format_gives_one_pose(tmp_path, name):
    is_cloud = name in CLOUD_FORMATS
    pose = MODEL.orient(save(tmp_path / name, POINTS if is_cloud else None))
    assert degrees_between(pose.rotation, POSE.rotation) < (0.01 if is_cloud else 5)


@pytest.mark.parametrize(("up", "forward"), [("x", "z"), ("z", "x")])
def test_the_up_axis(up, forward):
    rotation = MODEL.orient(POINTS, up).rotation
    np.testing.assert_allclose(rotation[["xyz".index(forward), "xyz".index(up)]], POSE.rotation[:2])
    assert np.linalg.det(rotation) == pytest.approx(1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.int32])
def test_tensors_work_in_the_formula(dtype):
    points = torch.tensor(POINTS * 1000).to(dtype)
    pose = MODEL.orient(points)
    canonical = ((points - pose.center) @ pose.rotation.T).double() / 1000
    np.testing.assert_allclose(canonical, (POINTS - POSE.center) @ POSE.rotation.T, atol=0.05)


def test_a_nan_from_the_network_is_an_error():
    class Broken:
        def orient(self, points):
            return Orientation(torch.full((1, 1, 3, 3), torch.nan), torch.ones(1, 1))

    with pytest.raises(choir.InputError, match="no finite result"):
        choir.OrientModel(Broken()).orient(POINTS)
