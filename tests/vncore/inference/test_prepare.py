import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tests.user_shapes import TURN, chair_cloud, chair_mesh
from vncore.errors import InputError
from vncore.inference.prepare import prepare
from vncore.io import Shape


def test_a_small_cloud_passes_whole_and_in_order():
    points = chair_cloud(2050)[0]
    points[[3, 9]] = [[np.nan, 0, 0], [np.finfo(np.float32).max] * 3]
    prepared = prepare(Shape(points))
    assert prepared.rows.tolist() == sorted(set(range(2050)) - {3, 9})
    np.testing.assert_allclose(prepared.from_unit(prepared.points), points[prepared.rows], atol=1e-12)
    assert prepared.nearest_to_rows[[2, 3, 4]].tolist() == [2, -1, 3]


@settings(max_examples=6, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), count=st.sampled_from([2049, 30_000]), scale=st.sampled_from([1e-3, 1, 1e3]))
def test_the_sample_ignores_pose_scale_and_order(seed, count, scale):
    points, generator = chair_cloud(count)[0], np.random.default_rng(seed)
    order = generator.permutation(count)
    moved = (points[order] @ Rotation.random(random_state=seed).as_matrix() + 1e3) * scale
    assert set(order[prepare(Shape(moved)).rows]) == set(prepare(Shape(points)).rows)


def test_a_mesh_gives_the_same_cloud_in_any_pose():
    mesh = chair_mesh()
    first, second = (prepare(Shape(points, mesh.faces)) for points in (mesh.vertices, mesh.vertices @ TURN * 1e3 + 1e6))
    np.testing.assert_allclose(second.points, first.points @ TURN, atol=1e-9)


def test_uneven_density_is_evened_out():
    points, parts = chair_cloud(60_000)
    kept = (parts == "back") | (np.arange(len(points)) % 10 == 0)
    share = np.mean(parts[kept][prepare(Shape(points[kept])).rows] == "back")
    assert np.mean(parts == "back") < 0.35 < share < 0.47 and np.mean(parts[kept] == "back") > 0.8


@pytest.mark.parametrize(("count", "share"), [(2000, 0.9), (20_000, 0.9), (30_000, 0.96), (100_000, 0.995)])
def test_a_shape_survives_when_nearly_all_points_lie_on_one_corner(count, share):
    generator, crowd = np.random.default_rng(0), int(count * share)
    corner = generator.random((crowd, 3)) * [0.1, 0, 0.1]
    strays = generator.normal(size=(3, 3)) * 99
    prepared = prepare(Shape(np.vstack([corner, chair_cloud(count - crowd)[0], strays])))
    assert np.mean(prepared.rows < crowd) < 0.1
    assert prepared.scale == pytest.approx(prepare(Shape(chair_cloud(2000)[0])).scale, rel=0.1)


def test_only_the_points_that_the_caller_keeps_are_chosen_from():
    points = chair_cloud(500)[0]
    prepared = prepare(Shape(points), lambda positions: positions[:, 1] > 0.2)
    assert prepared.rows.tolist() == np.flatnonzero(points[:, 1] > 0.2).tolist() and len(prepared.shape.points) == 500


def test_a_small_far_object_is_an_outlier():
    points = chair_cloud(2000)[0]
    assert prepare(Shape(np.vstack([points[:1920], points[1920:] + 30]))).rows.tolist() == list(range(1920))


@pytest.mark.parametrize(
    ("count", "strays", "spread"), [(1000, 5, 30), (1000, 1, 1e9), (2000, 80, 30), (50_000, 300, 10)]
)
def test_strays_do_not_set_the_scale(count, strays, spread):
    points = chair_cloud(count)[0]
    noisy = np.vstack([points, np.random.default_rng(0).normal(size=(strays, 3)) * spread])
    assert prepare(Shape(noisy)).scale == pytest.approx(prepare(Shape(points)).scale, rel=0.05)


@pytest.mark.parametrize("count", [1000, 20_000])
def test_zeros_for_missing_depth_count_once(count):
    points = chair_cloud(count)[0] + 20
    assert prepare(Shape(np.vstack([np.zeros((count // 2, 3)), points]))).scale < 2.5


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (chair_cloud(31)[0], "too few"),
        (np.full((100, 3), np.nan), "too few"),
        (np.full((100, 3), 0.1), "too few"),
        (np.full((5000, 3), 1e6), "too few"),
        (np.linspace([0, 0, 0], [1, 2, 3], 100) + 1e6, "one line"),
        (chair_cloud(100)[0] * [1e-5, 1e-5, 1] + [8.5, 47.4, 400], "project the coordinates"),
    ],
)
def test_degenerate_clouds_are_refused(points, cause):
    with pytest.raises(InputError, match=f"scan.ply: .*({cause})"):
        prepare(Shape(points, name="scan.ply"))


def test_a_flat_grid_is_accepted():
    assert len(prepare(Shape(np.mgrid[:70, :70, :1].reshape(3, -1).T.astype(float))).points) == 2048
