from unittest.mock import patch

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.literal.compare import assert_nearest, cloud
from vncore.neighbors import nearest_neighbors
from vncore.ops import search

sizes = st.integers(1, 200)


@settings(max_examples=80, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.integers(1, 3), sizes, sizes, st.sampled_from([1, 3, 40]), st.integers(1, 48), st.booleans(), st.booleans())
def test_any_sizes_agree_with_a_slow_loop(batch, queries, references, width, k, ties, by_blocks):
    clouds = cloud(batch, queries, width).float(), cloud(batch, references, width, seed=1).float()
    with patch.object(search, "_DIRECT_WORK", 0 if by_blocks else 1 << 30):
        assert_nearest(*(points.round() if ties else points for points in clouds), k, 1e-4)


@pytest.mark.parametrize("k", [128, 129])
def test_the_most_neighbours_that_a_loop_keeps(k):
    assert_nearest(cloud(1, 9, 3).float(), cloud(1, 700, 3, seed=1).float(), k, 1e-5)


def test_of_equally_near_rows_the_first_are_taken():
    points = torch.zeros(1, 300, 3)
    assert torch.equal(nearest_neighbors(points, points, 20).indices, torch.arange(20).expand(1, 300, -1))


def test_rows_that_come_ever_nearer_in_one_group_of_columns():
    references = torch.full((1, 6400, 3), 1e3)
    references[0, ::64] = torch.linspace(100, 1, 100)[:, None]
    assert_nearest(torch.zeros(1, 1, 3), references, 20, 1e-5)


def test_no_queries_find_nothing():
    assert nearest_neighbors(torch.zeros(2, 0, 3), torch.zeros(2, 5, 3), 2).indices.shape == (2, 0, 2)


@settings(max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(sizes, st.integers(1, 2500), st.sampled_from([0, 0.01, 1, 50]), st.sampled_from([0, 1e4]), st.booleans())
def test_boxes_give_what_a_full_search_does(count, size, spread, offset, ties):
    clouds = spread * cloud(2, count, 3) + offset, cloud(2, size, 3, seed=1) + offset
    clouds = [(points.round() if ties else points).float() for points in clouds]
    expected = nearest_neighbors(*clouds, 1)
    with patch.multiple(search, _BOX_QUERIES=0, _BOX_POINTS=[size]):
        found = nearest_neighbors(*clouds, 1)
    torch.testing.assert_close(found.squared_distances, expected.squared_distances, rtol=1e-6, atol=0)
    assert torch.equal(found.indices, expected.indices)


@pytest.mark.parametrize("bad", [torch.nan, torch.inf, 1e30, 1e19])
def test_many_queries_that_are_not_all_finite_get_valid_rows(bad):
    queries, references = cloud(1, 9000, 3).float(), cloud(1, 1100, 3, seed=1).float()
    queries[0, 0, 0], references[0, 5, 0] = bad, -bad
    rows = nearest_neighbors(queries, references, 1).indices
    assert rows.min() >= 0 and torch.equal(rows[:, 1:99], nearest_neighbors(queries[:, 1:99], references, 1).indices)
    assert rows.max() < 1100
