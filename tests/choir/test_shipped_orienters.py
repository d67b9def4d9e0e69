"""The shipped orienters on shapes that they did not train on."""

import json

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

import choir
from benchmarks.views import on_floor, single_view
from choir.__main__ import main
from choir.floors import Standing
from choir.networks.recognition import recognize
from datamodules.sources import load_split
from tests.choir.networks.test_general import square_table
from tests.sweeps import sweep
from tests.tiny_data import tiny_shape
from vncore.store.checkpoints import shipped_models

TURN = Rotation.from_rotvec([1, 2, 0.5])
UP = np.array([0, 1.0, 0])


@pytest.fixture(scope="module")
def model():
    return choir.load()


def centred(kind, name="a", count=2048):
    points = tiny_shape(kind, name, count).points.astype(np.float64)
    points -= points.mean(0)
    return points / np.linalg.norm(points, axis=1).max()


def degrees_off(pose):
    return np.degrees((Rotation.from_matrix(pose.rotation) * TURN).magnitude())


def tilt(pose):
    return np.degrees(np.arccos(np.clip(pose.rotation[1] @ TURN.apply(UP), -1, 1)))


@pytest.mark.parametrize("name", sweep(sorted(shipped_models("choir")), "all", "laptop"))
def test_each_orienter_stands_real_shapes_up_and_an_untrained_one_does_not(name, real_data):
    kind = "chair" if name in ("all", "fragments", "general", "nine") else name
    shapes = load_split("shapenetpart", real_data / "shapenetpart", [kind], "val").points[:5]

    def upright(model):
        return sum(tilt(model.orient(TURN.apply(points), floor=False)) < 10 for points in shapes)

    trained = choir.load(name)
    assert upright(trained) >= 4
    # Seeded, since principal axes treat like shapes alike, and a random network can stand them all up by luck.
    torch.manual_seed(0)
    network = trained.orienter
    assert upright(choir.OrientModel(type(network).from_spec(network.spec()))) < 4


@pytest.mark.parametrize("kind", ["airplane", "chair", "table"])
def test_the_default_model_names_an_object_and_is_stable(kind, model):
    plain, turned = model.orient(centred(kind)), model.orient(TURN.apply(centred(kind)))
    assert plain.kind == turned.kind
    assert plain.kind in (kind, kind == "table" and "desk")
    assert np.degrees((Rotation.from_matrix(plain.rotation.T @ turned.rotation) * TURN).magnitude()) < 0.001
    assert tilt(turned) < 10
    assert not turned.doubtful


def test_unseen_kinds_are_mostly_not_named_and_doubtful(model, real_data):
    poses = [model.orient(points) for points in load_split("everyday", real_data / "everyday", None, "val").points[::5]]
    assert np.mean([pose.kind is None for pose in poses]) > 0.6
    assert np.mean([pose.doubtful for pose in poses]) > 0.3


@pytest.mark.parametrize("name", [None, "table"])
def test_a_square_table_has_one_pose_and_its_twins_are_no_doubt(name):
    model, points = choir.load(name), square_table()[0].double().numpy()
    poses = [(model.orient(turn.apply(points)), turn) for turn in Rotation.random(3, random_state=0)]
    entries = np.array([np.sort(np.abs(pose.rotation @ turn.as_matrix()), axis=None) for pose, turn in poses])
    assert np.ptp(entries, axis=0).max() < 0.01
    assert all(pose.confidence > 0.8 > 0.5 > pose.probabilities[0] for pose, _ in poses)


def test_a_single_view_comes_upright_and_gives_the_whole_object_s_centre(model):
    view = single_view(centred("chair"), np.random.default_rng(0))
    prepared, pose = model.examine(TURN.apply(view))
    assert degrees_off(pose) < 15
    center = recognize(model.orienter, model._batch(prepared)).center[0].detach().numpy()
    assert np.linalg.norm(prepared.from_unit(center)) < np.linalg.norm(prepared.center) / 2


@pytest.mark.parametrize("name", [None, "chair"])
def test_a_floor_is_left_out_and_says_which_way_is_up(name):
    scene = TURN.apply(on_floor(centred("chair", count=1024), np.random.default_rng(0)))
    prepared, pose = choir.load(name).examine(scene)
    assert prepared.rows.max() < 1024 < len(prepared.shape.points)
    assert len(prepared.rows) > 1000
    assert tilt(pose) < 0.1
    assert degrees_off(pose) < 10
    assert not isinstance(choir.load(name).examine(scene, floor=False)[0], Standing)


def test_an_object_s_own_faces_are_no_floor(model):
    for kind, number in [("table", n) for n in range(4)] + [("chair", 0), ("airplane", 0), ("car", 0)]:
        assert not isinstance(model.examine(TURN.apply(centred(kind, str(number))))[0], Standing)


@pytest.mark.parametrize("name", [None, "chair"])
def test_gravity_leaves_only_the_heading_to_choose(name):
    model, points = choir.load(name), TURN.apply(centred("chair"))
    assert degrees_off(model.orient(points, gravity=TURN.apply(-9.8 * UP))) < 10
    sideways = model.orient(points, up="z", gravity=TURN.apply([0, 0, 1]))
    np.testing.assert_allclose(sideways.rotations @ TURN.apply([0, 0, 1]), [[0, 0, -1]] * 4, atol=1e-6)


@pytest.mark.parametrize("gravity", [(0, 0, 0), (0, 1), (0, np.nan, 1), "down"])
def test_a_gravity_that_is_no_direction_is_refused(gravity, model):
    with pytest.raises(choir.InputError, match="gravity must be three finite numbers"):
        model.orient(centred("chair"), gravity=gravity)


def test_the_command_names_the_kind_and_keeps_the_floor_s_rows(tmp_path):
    scene = on_floor(centred("chair", count=1024), np.random.default_rng(0))
    np.save(tmp_path / "scan.npy", TURN.apply(scene))

    def orient(folder, *flags):
        assert main(["orient", str(tmp_path / "scan.npy"), "-o", str(tmp_path / folder), *flags]) == 0
        return json.loads((tmp_path / folder / "rotations.json").read_text())["shapes"][0]

    entry = orient("default")
    assert (entry["kind"], entry["doubtful"]) == ("chair", False)
    upright = np.load(tmp_path / "default" / "scan.npy")
    assert upright.shape == scene.shape and np.ptp(upright[1024:, 1]) < 0.01
    assert np.linalg.norm(entry["center"]) < 0.05
    np.testing.assert_allclose(orient("kept", "--keep-floor")["center"], TURN.apply(scene).mean(0), atol=1e-6)


@torch.no_grad()
def test_fragments_that_the_general_orienter_cannot_name_are_named_and_stood_up(model, real_data):
    mugs = torch.tensor(load_split("shapenetpart", real_data / "shapenetpart", ["mug"], "val").points)
    heights = mugs @ torch.randn(len(mugs), 3, 1, generator=torch.Generator().manual_seed(0))
    cut = mugs.take_along_dim(heights.argsort(1)[:, :1536], dim=1)
    alone, helped = model.orienter.general.network.recognize(cut), model.orienter.recognize(cut)
    assert helped.kinds.count("mug") >= alone.kinds.count("mug") + 3
    assert (helped.orientation.rotations[:, 0, 1, 1] > 0.95).float().mean() > 0.85
