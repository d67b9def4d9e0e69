import doctest
import subprocess
import sys

import numpy as np
import pytest
import torch

import rist
from tests.user_shapes import PARTS, TURN, SkewAxes, chair_cloud, chair_mesh, save

MODEL = rist.MatchModel(SkewAxes())
SOURCE, NAMES = chair_cloud(1500)
TARGET, TARGET_NAMES = chair_cloud(1100, seed=1)
MOVED = TARGET @ TURN.T * 1000 + 1e6


def test_docstring_examples():
    assert doctest.testmod(sys.modules["rist.api"]) == (0, 5)


@pytest.mark.parametrize("count", [32, 2048, 40_000])
def test_a_moved_and_shuffled_copy_matches_row_for_row(count):
    source, order = chair_cloud(count)[0], np.random.default_rng(0).permutation(count)
    match = MODEL.match(source, source[order] @ TURN.T * 1000 + 1e6)
    assert match.indices.tolist() == order.tolist() and match.confidence.min() > 0.99
    assert match.points.tolist() == source[order].tolist()


def test_missing_and_stray_rows_keep_their_place():
    source, target = SOURCE.copy(), SOURCE.copy()
    source[0], target[0], target[5], target[6] = np.nan, np.nan, [np.inf, 0, 0], [80, 0, 0]
    match = MODEL.match(source, target)
    assert match.indices[[0, 5]].tolist() == [-1, -1] and match.confidence[[0, 5]].tolist() == [0, 0]
    assert match.confidence[6] < 1e-6 and np.mean(match.indices[7:] == np.arange(7, 1500)) > 0.98


@pytest.mark.parametrize(
    ("dtype", "missing"),
    [(np.int8, -1), (np.uint8, -1), (np.int64, -1), (np.float32, np.nan), (str, ""), (object, None)],
)
def test_labels_keep_their_type(dtype, missing):
    labels, expected = ((np.searchsorted(sorted(PARTS), names) * 50).astype(dtype) for names in (NAMES, TARGET_NAMES))
    result = MODEL.transfer_labels(SOURCE, labels, MOVED)
    assert result.dtype == labels.dtype and np.mean(result == expected) > 0.88
    np.testing.assert_equal(MODEL.transfer_labels(SOURCE, labels, np.vstack([MOVED, [np.nan] * 3]))[-1], missing)


def test_a_majority_outvotes_one_wrong_source():
    sources = [SOURCE, MODEL.encode(SOURCE @ TURN), torch.tensor(SOURCE)]
    result = MODEL.transfer_labels(sources, [np.roll(NAMES, 1), NAMES, list(NAMES)], SOURCE)
    assert result.tolist() == NAMES.tolist()


def test_face_labels_go_from_mesh_to_mesh_and_cloud(tmp_path):
    labels, mesh = np.repeat(list(PARTS), 12), MODEL.encode(save(tmp_path / "a.stl"))
    assert np.mean(MODEL.transfer_labels(mesh, labels, MOVED) == TARGET_NAMES) > 0.85
    assert np.mean(MODEL.transfer_labels(mesh, labels, str(save(tmp_path / "b.obj")), per_face=True) == labels) > 0.8


def test_keypoints_land_between_the_vertices_of_a_coarse_mesh(tmp_path):
    chair_mesh().apply_transform(np.pad(TURN, (0, 1)) + np.diag([0, 0, 0, 1])).export(tmp_path / "turned.off")
    moved = MODEL.transfer_keypoints(save(tmp_path / "a.off"), TARGET[:9], tmp_path / "turned.off")
    np.testing.assert_allclose(moved.points, TARGET[:9] @ TURN.T, atol=0.08)
    assert MODEL.transfer_keypoints(SOURCE, [4, 7], SOURCE[::-1] @ TURN).indices.tolist() == [1495, 1492]


def test_tensors_in_give_tensors_out():
    source, target = torch.tensor(SOURCE, requires_grad=True), torch.tensor(SOURCE).float()
    with torch.autocast("cpu"):
        match = MODEL.match(source, target)
    assert torch.equal(source[match.indices], source) and match.confidence.dtype == torch.float32
    assert torch.equal(MODEL.transfer_labels(source, torch.arange(1500), target), torch.arange(1500))
    assert isinstance(MODEL.match(source, SOURCE.tolist()).indices, np.ndarray)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: MODEL.match(SOURCE.T, TARGET), r"the source must be .*\(3, 1500\)"),
        (lambda: MODEL.match(SOURCE, TARGET[None]), "the target must be"),
        (lambda: MODEL.match(SOURCE, None), "the target must be"),
        (lambda: MODEL.match(SOURCE, [[1, 2, 3], [1]]), "unequal length"),
        (lambda: MODEL.match(SOURCE, "absent.ply"), "absent.ply: no such file"),
        (lambda: MODEL.transfer_labels(SOURCE, NAMES[1:], TARGET), "1,499 labels, but the source has 1,500"),
        (lambda: MODEL.transfer_labels([SOURCE, SOURCE], NAMES, TARGET), "2 sources need"),
        (lambda: MODEL.transfer_labels(SOURCE, NAMES, TARGET, per_face=True), "no faces"),
        (lambda: MODEL.transfer_keypoints(SOURCE, [1500], TARGET), "not a row of the source"),
        (lambda: rist.MatchModel(SkewAxes(), "abacus"), "cannot use the device 'abacus'"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(rist.InputError, match=cause):
        call()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.slow
def test_a_million_points_fit_in_memory_and_imports_stay_light():
    script = """
import re, sys, choir, rist, rist.commands.match, choir.commands.orient
assert not {"torch", "numpy"} & set(sys.modules)
import rist.networks.loading, choir.networks.loading
from tests.user_shapes import TURN, SkewAxes, chair_cloud
points, names = chair_cloud(1_000_000)
model = rist.MatchModel(SkewAxes())
source, target = model.encode(points), model.encode(points @ TURN)
assert (model.match(source, target).points == points).all(1).mean() > 0.99
assert (model.transfer_labels(source, names, target) == names).mean() > 0.9
assert not {"lightning", "pytorch_lightning", "wandb", "matplotlib", "plotly"} & set(sys.modules)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    assert int(subprocess.check_output([sys.executable, "-c", script], cwd=rist.__path__[0] + "/..")) < 2 * 2**20


@pytest.mark.parametrize("dtype", [None, torch.float32, torch.float64])
def test_source_positions_keep_their_digits_whatever_the_targets_type(dtype):
    source = SOURCE + (0 if dtype == torch.float32 else 5e6)
    match = MODEL.match(source if dtype is None else torch.tensor(source, dtype=dtype), torch.tensor(SOURCE).half())
    assert match.points.dtype == (dtype or torch.float64) and match.transform.dtype == torch.float64
    assert torch.equal(match.points, torch.tensor(source, dtype=dtype)[match.indices])


@pytest.mark.parametrize(("target", "tolerance"), [(SOURCE[::-1], 1e-8), (TARGET, 0.08)])
def test_the_transform_lays_the_source_on_the_target(target, tolerance):
    indices, _, _ = match = MODEL.match(SOURCE + 7, target @ TURN.T * 1000 + 1e6)
    laid = (SOURCE + 7) @ match.transform[:3, :3].T + match.transform[:3, 3]
    np.testing.assert_allclose((laid - 1e6) / 1000, SOURCE @ TURN.T, atol=tolerance)
    assert match.transform[3].tolist() == [0, 0, 0, 1] and len(indices) == len(target)


def test_a_matcher_without_features_says_so():
    with pytest.raises(rist.InputError, match="SkewAxes has no features"):
        MODEL.features(SOURCE)
