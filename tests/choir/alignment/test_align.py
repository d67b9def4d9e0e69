import functools

import h5py
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

import choir
from choir.alignment import collection
from choir.alignment.clouds import Clouds
from choir.alignment.common_frame import usual_rotation
from choir.alignment.regression import TurnRegression
from choir.alignment.sketches import CUBE, likeness, sketch
from choir.alignment.synchronization import synchronize
from tests.tiny_data import tiny_shape
from vncore.rotations import angle_between

Z_UP = Rotation.from_euler("x", 90, degrees=True).as_matrix()


@functools.cache
def upright(kind, count=12):
    return np.stack([tiny_shape(kind, str(index)).points for index in range(count)])


def turns(count, seed=0):
    return Rotation.random(count, random_state=seed).as_matrix()


def net_rotations(poses, given):
    """From each shape's upright pose to the common one, for shapes given as `upright @ given`."""
    return torch.tensor(np.stack([pose.rotation for pose in poses]) @ given.transpose(0, 2, 1))


def errors(poses, given):
    net = net_rotations(poses, given)
    return angle_between(net, usual_rotation(net)[0])


@pytest.mark.parametrize("kind", ["airplane", "chair"])
def test_shapes_in_any_pose_unit_and_size_get_one_pose_on_their_own_axes(kind):
    given, random = turns(12), np.random.default_rng(0)
    shapes = [
        points[: random.integers(700, 2048)] @ turn * 10 ** random.uniform(-3, 3) + 1e4
        for points, turn in zip(upright(kind), given, strict=True)
    ]
    poses = choir.align(shapes)
    assert errors(poses, given).max() < 10
    common = usual_rotation(net_rotations(poses, given))[0]
    assert angle_between(common, CUBE).min() < 5
    assert common[2, 2].abs() > 0.99, "the mirror plane is z = 0"
    for pose, shape in zip(poses, shapes, strict=True):
        assert pose.center == pytest.approx(shape.mean(0), abs=0.05 * shape.std(0).max())
        assert pose.rotations @ pose.rotations.transpose(0, 2, 1) == pytest.approx(np.tile(np.eye(3), (4, 1, 1)))
        assert np.linalg.det(pose.rotation) == pytest.approx(1)
        assert (np.diff(pose.probabilities) <= 0).all()
        assert 0.5 < pose.confidence <= 1


def test_the_common_frame_does_not_depend_on_the_given_poses():
    first, second = (net_rotations(choir.align(upright("airplane") @ turns(12, s)), turns(12, s)) for s in (1, 2))
    assert angle_between(first, second).max() < 2


def test_like_gives_the_pose_and_tensors_give_tensors():
    given, reference = turns(5), upright("chair")[11] @ Z_UP.T
    poses = choir.align(torch.tensor(upright("chair")[:5] @ given), like=reference)
    assert all(isinstance(pose.rotation, torch.Tensor) for pose in poses)
    assert angle_between(net_rotations(poses, given), torch.tensor(Z_UP)).max() < 10


def test_an_aligned_set_keeps_its_poses_and_its_strays_join_it():
    given = np.tile(Z_UP, (12, 1, 1))
    given[3], given[7] = turns(1)[0], np.diag([-1.0, 1, -1]) @ Z_UP
    poses = choir.align(upright("chair") @ given)
    assert [row for row, pose in enumerate(poses) if not np.array_equal(pose.rotation, np.eye(3))] == [3, 7]
    assert angle_between(net_rotations(poses, given), torch.tensor(Z_UP.T)).max() < 10


def test_a_set_from_two_sources_takes_the_frame_of_the_larger():
    given = np.array([np.eye(3)] * 7 + [Z_UP] * 5)
    poses = choir.align(upright("airplane") @ given)
    assert angle_between(net_rotations(poses, given), torch.eye(3)).max() < 5


def test_a_shape_of_another_kind_is_flagged_and_a_symmetric_twin_is_no_doubt():
    *airplanes, chair = choir.align(np.concatenate([upright("airplane"), upright("chair")[:1]]) @ turns(13))
    assert chair.confidence < 0.2 < 0.5 < min(pose.confidence for pose in airplanes)
    random = np.random.default_rng(0)
    boxes = random.uniform(-1, 1, (8, 2048, 3))
    boxes = boxes / np.abs(boxes).max(-1, keepdims=True) * random.uniform(0.9, 1.1, (8, 1, 3)) * [4, 2, 1]
    assert min(pose.confidence for pose in choir.align(boxes @ turns(8))) > 0.8


def test_shapes_beyond_the_anchors_are_compared_with_the_anchors_only(monkeypatch):
    sizes = []
    monkeypatch.setattr(collection, "ANCHORS", 5)
    monkeypatch.setattr(
        "choir.alignment.template.synchronize", lambda table: sizes.append(len(table)) or synchronize(table)
    )
    assert errors(choir.align(upright("airplane") @ turns(12)), turns(12)).max() < 10
    assert set(sizes) == {5}


@pytest.mark.parametrize("count", [0, 1, 2, 3])
def test_copies_of_one_shape_coincide_however_few(count):
    shapes = upright("car")[0] @ turns(4)[:count]
    aligned = [(shape - pose.center) @ pose.rotation.T for shape, pose in zip(shapes, choir.align(shapes), strict=True)]
    assert len(aligned) == count
    assert all(cloud == pytest.approx(aligned[0], abs=0.01) for cloud in aligned)


def test_spheres_and_sheets_give_rotations():
    random = np.random.default_rng(0)
    spheres = random.normal(size=(3, 500, 3))
    sheets = random.uniform(size=(3, 40, 3)) * [2, 1, 0]
    for shapes in (spheres / np.linalg.norm(spheres, axis=-1, keepdims=True), sheets, sheets @ turns(3)):
        for pose in choir.align(shapes):
            assert np.linalg.det(pose.rotations) == pytest.approx(1)
            assert 0 <= pose.confidence <= 1


def test_autocast_and_the_callers_random_stream_are_left_out_of_it():
    shapes, state = upright("car")[:4] @ turns(4), torch.get_rng_state()
    with torch.autocast("cpu", torch.bfloat16):
        under_autocast = choir.align(shapes)
    assert torch.equal(state, torch.get_rng_state())
    assert all(np.array_equal(a.rotation, b.rotation) for a, b in zip(under_autocast, choir.align(shapes), strict=True))


@pytest.mark.parametrize(
    ("shapes", "message"),
    [("chair.ply", "list of shapes"), (np.zeros((99, 3)), "list of shapes"), ([np.eye(3)], "shape 0: has too few")],
)
def test_bad_input_names_its_cause(shapes, message):
    with pytest.raises(choir.InputError, match=message):
        choir.align(shapes)


@pytest.mark.parametrize("seed", range(3))
def test_synchronization_undoes_any_cube_rotations(seed):
    given = CUBE[torch.randint(24, (12,), generator=torch.Generator().manual_seed(seed))]
    sketches = sketch(Clouds.of(torch.tensor(upright("chair"))), given)
    net = CUBE[synchronize(likeness(sketches, sketches))] @ given
    assert (net == net[0]).all()


def test_an_anchor_is_scored_as_if_it_had_been_left_out():
    sketches = sketch(Clouds.of(torch.tensor(upright("chair"))), torch.eye(3).expand(12, 3, 3))
    table = likeness(sketches, sketches)
    without = TurnRegression(table[1:, :, 1:]).scores(table[:1, :, 1:], torch.tensor([-1]))
    assert TurnRegression(table).scores(table[:1], torch.tensor([0])) == pytest.approx(without, abs=0.02)


@pytest.mark.slow
def test_real_mugs_are_not_turned_upside_down(real_data):
    with h5py.File(next((real_data / "shapenetpart").rglob("ply_data_train7.h5"))) as file:
        mugs = file["data"][:100]
    assert (errors(choir.align(mugs @ turns(100)), turns(100)) > 45).float().mean() <= 0.1


def test_a_fin_of_few_points_tells_a_shape_from_its_flip():
    body = torch.randn(2048, 3, generator=torch.Generator().manual_seed(0))
    body = body / body.norm(dim=1, keepdim=True) * torch.tensor([1, 0.2, 0.6])
    finned = body.clone()
    finned[-8:] = torch.tensor([-0.8, 0, 0]) + torch.linspace(0.2, 0.6, 8)[:, None] * torch.tensor([0, 1, 0])
    clouds, flip = Clouds.of(torch.stack([body, finned])), torch.diag(torch.tensor([1.0, -1, -1]))
    plain, with_fin = (sketch(clouds, torch.eye(3)[None].repeat(2, 1, 1)) * sketch(clouds, flip.repeat(2, 1, 1))).sum(1)
    assert with_fin < plain - 0.05
