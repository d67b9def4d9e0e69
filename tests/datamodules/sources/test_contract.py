"""What `ShapeSet` promises, for every format."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datamodules.shape_set import POINT_COUNT
from datamodules.sources import SPLITS, load_split, prepare
from datamodules.sources.base import SourceShape, standardize
from datamodules.sources.splits import carve_val, make_disjoint
from tests import tiny_data
from tests.datamodules.sources.checks import assert_same, error_of

FORMATS = {
    "hdf5": ("shapenetpart", tiny_data.write_shapenetpart_hdf5),
    "v0_normal": ("shapenetpart", tiny_data.write_shapenetpart_text),
    "v0": ("shapenetpart", partial(tiny_data.write_shapenetpart_text, normals=False)),
    "keypointnet": ("keypointnet", partial(tiny_data.write_keypointnet, point_count=100)),
    "atlasnet": ("atlasnet", tiny_data.write_atlasnet),
    "folder": ("folder", tiny_data.write_folder),
    "unsplit folder": ("folder", partial(tiny_data.write_folder, lists=False)),
}
seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)


@pytest.fixture(scope="module", params=FORMATS)
def data(request, tmp_path_factory):
    dataset, write = FORMATS[request.param]
    return dataset, write(tmp_path_factory.mktemp("data"), ["chair", "motorbike"])


def test_splits_are_disjoint_and_normalised(data):
    prepare(*data, None)
    splits = [load_split(*data, None, split) for split in SPLITS]
    ids = [shape_id for shapes in splits for shape_id in shapes.ids]
    assert len(set(ids)) == len(ids) == 20
    for shapes in splits:
        assert shapes.category_names == ["chair", "motorbike"]
        assert shapes.part_counts == splits[0].part_counts
        assert (shapes.points.shape, shapes.points.dtype) == ((len(shapes), POINT_COUNT, 3), np.float32)
        assert all(a.dtype == np.int64 for a in (shapes.category, shapes.parts, shapes.keypoints) if a is not None)
        np.testing.assert_allclose(shapes.points.mean(axis=1), 0, atol=1e-5)
        np.testing.assert_allclose(np.linalg.norm(shapes.points, axis=2).max(axis=1), 1, atol=1e-6)


def test_a_shape_does_not_depend_on_the_other_categories(data):
    both, alone = load_split(*data, ["MotorCycle", "chair"], "test"), load_split(*data, ["Chair"], "test")
    assert both.category_names == ["motorbike", "chair"]
    assert [both.ids[row] for row in np.flatnonzero(both.category == 1)] == alone.ids
    np.testing.assert_array_equal(both.points[both.category == 1], alone.points)
    assert_same(alone, load_split(*data, ["chair", "03001627"], "test"))


def test_unknown_category_lists_the_available_ones(data):
    message = error_of(load_split, *data, ["airplane"], "train")
    assert "'airplane'" in message and str(data[1]) in message and "chair, motorbike" in message
    assert "No categories" in error_of(load_split, *data, [], "train")


@pytest.mark.parametrize("dataset", ["shapenetpart", "keypointnet", "scanobjectnn", "atlasnet", "folder", "generated"])
def test_a_wrong_root_is_named(dataset, tmp_path):
    for root in (tmp_path, tmp_path / "absent"):
        assert str(root) in error_of(load_split, dataset, root, None, "train")


@pytest.mark.parametrize("dataset", ["scanobjectnn", "atlasnet", "folder"])
def test_data_without_a_download_asks_for_a_root(dataset):
    assert "--data.root" in error_of(prepare, dataset, None, None)


def test_unknown_data_set():
    assert "keypointnet" in error_of(prepare, "modelnet", None, None)


def test_importing_is_light():
    code = "import sys, datamodules.sources; assert not {'torch', 'h5py', 'pooch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@seeded
@given(st.integers(2, 6000), st.sampled_from([0, 5.6e6]), st.sampled_from([1e-2, 1, 1e4]), st.data())
def test_resampling_keeps_labels_and_keypoints_on_their_points(count, offset, scale, data):
    points = np.random.default_rng(count).normal(size=(count, 3))
    keypoints = data.draw(st.dictionaries(st.integers(0, 30), st.integers(0, count - 1)))
    result = standardize(SourceShape("thing", "a", "a", points * scale + offset, np.arange(count), keypoints))
    rows = result.parts
    expected = points[rows] - points[rows].mean(axis=0)
    np.testing.assert_allclose(result.points, expected / np.linalg.norm(expected, axis=1).max(), atol=1e-4)
    assert len(set(rows)) == min(count, POINT_COUNT)
    assert {key: rows[row] for key, row in result.keypoints.items()} == keypoints


def test_any_prefix_of_the_points_is_a_fair_sample():
    rod = np.linspace([0, 0, 0], [1, 1, 1], POINT_COUNT)
    assert abs(standardize(SourceShape("thing", "a", "a", rod)).points[:256].mean()) < 0.1


@pytest.mark.parametrize("points", [np.ones((9, 3)), np.eye(4), np.empty((0, 3)), np.diag([1, np.inf, 1])])
def test_unusable_points_are_refused(points):
    assert "a.ply" in error_of(standardize, SourceShape("thing", "a", "a.ply", points))


@seeded
@given(st.fixed_dictionaries({split: st.lists(st.integers(0, 20)) for split in SPLITS}))
def test_an_item_stays_in_the_last_split_that_lists_it(lists):
    train, val, test = (set(lists[split]) for split in SPLITS)
    kept = make_disjoint(lists)
    assert [sorted(kept[split]) for split in SPLITS] == [sorted(train - val - test), sorted(val - test), sorted(test)]


@seeded
@given(st.integers(4, 500))
def test_carving_leaves_a_pair_on_both_sides(count):
    splits = carve_val(range(count), [])
    assert [*splits["train"], *splits["val"]] == list(range(count))
    assert len(splits["train"]) >= len(splits["val"]) >= 2
