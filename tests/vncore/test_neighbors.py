import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.literal import operators as literal
from tests.literal.compare import assert_nearest, cloud
from vncore.neighbors import farthest_rows, gather_rows, nearest_neighbors, neighbor_graph
from vncore.ops import search

sizes = st.integers(1, 70)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 3), sizes, sizes, st.integers(1, 9), sizes, st.booleans())
def test_any_sizes_agree_with_a_slow_loop(batch, queries, references, width, k, ties):
    clouds = cloud(batch, queries, width), cloud(batch, references, width, seed=1)
    assert_nearest(*(points.round() if ties else points for points in clouds), k, 1e-10)


@pytest.mark.parametrize(
    "count, width, k",
    [(2048, 3, 1), (500, 3, 1), (500, 3, 9), (512, 40, 9), (2048, 3, 24), (2048, 33, 8), (1025, 63, 31), (300, 5, 96)],
)
@pytest.mark.parametrize("loops", "10")
def test_large_clouds_agree_with_a_slow_loop(count, width, k, loops, monkeypatch):
    monkeypatch.setenv("VNCORE_KERNELS", loops)
    assert_nearest(cloud(2, 301, width).float(), cloud(2, count, width, seed=1).float(), k, 1e-4)


@pytest.mark.parametrize("k", [1, 7, 60])
def test_the_tree_agrees_with_a_slow_loop(k, monkeypatch):
    monkeypatch.setattr(search, "_TREE_POINTS", 0)
    assert_nearest(cloud(2, 31, 3), cloud(2, 50, 3, seed=1), k, 1e-10)


@pytest.mark.parametrize(("width", "k"), [(3, 3), (6, 3), (3, 1)])
def test_far_from_the_origin(width, k):
    queries, references = (1000 * cloud(1, 200, width, seed=seed).float() + 1e6 for seed in range(2))
    exact = torch.cdist(queries.double(), references.double()).topk(k, largest=False).indices
    assert torch.equal(nearest_neighbors(queries, references, k).indices, exact)


@pytest.mark.parametrize("tree_points", [0, 6000])
@pytest.mark.parametrize("bad", [torch.nan, torch.inf, 1e30])
@pytest.mark.parametrize("k", [1, 5])
def test_a_diverged_network_still_gets_valid_rows(k, bad, tree_points, monkeypatch):
    monkeypatch.setattr(search, "_TREE_POINTS", tree_points)
    points = cloud(2, 40, 3).float()
    points[0, 3] = bad
    indices = nearest_neighbors(points, points, k).indices
    assert indices.min() >= 0 and indices.max() < 40
    assert torch.equal(indices[1, :, 0], torch.arange(40))


def test_autocast_changes_nothing():
    points = cloud(1, 100, 5).float()
    with torch.autocast("cpu", torch.bfloat16):
        inside = nearest_neighbors(points, points, 4)
    torch.testing.assert_close(inside, nearest_neighbors(points, points, 4), rtol=0, atol=0)


@pytest.mark.parametrize(
    "queries, references, k",
    [
        ((4, 3), (4, 3), 1),
        ((1, 4, 3), (2, 4, 3), 1),
        ((1, 4, 3), (1, 4, 2), 1),
        ((1, 4, 3), (1, 0, 3), 1),
        ((1, 4, 3), (1, 4, 3), 0),
    ],
)
def test_bad_sizes_are_refused(queries, references, k):
    with pytest.raises(ValueError):
        nearest_neighbors(torch.zeros(queries), torch.zeros(references), k)


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("support", [None, 17])
def test_graphs_agree_with_the_literal_formulation(weighted, support):
    points = cloud(3, 40, 3)
    torch.testing.assert_close(
        neighbor_graph(points, 5, weighted, support), literal.graph(points, 5, weighted, support)
    )


def test_neighbours_that_all_tie_share_the_weight():
    assert torch.equal(neighbor_graph(torch.ones(1, 9, 3), 4).weights, torch.full((1, 9, 4), 0.25))


def test_gather_rows_takes_each_clouds_own():
    values, indices = cloud(3, 5, 2), torch.tensor([[[4, 0]], [[1, 1]], [[2, 3]]])
    assert torch.equal(gather_rows(values, indices), torch.stack([values[i][indices[i]] for i in range(3)]))


def test_farthest_rows_fill_the_largest_gap():
    line = torch.tensor([[0.0, 1, 2, 6, 10, 11, 30]])[..., None]
    assert farthest_rows(line, 4).tolist() == [[6, 0, 5, 3]]
