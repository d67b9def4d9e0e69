import pytest
import torch
from torch import nn

from tests.literal.compare import assert_same, cloud, results
from vncore.neighbors import flat_rows
from vncore.ops.attention import attend


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("groups, points", [(1, 5), (3, 5), (8, 131)])
def test_agrees_with_a_slow_loop_where_some_points_are_nobodys_neighbour(groups, points, dtype):
    indices = flat_rows(torch.randint(1, points, (2, points, 3)), points)

    def slowly(_, attention, values):
        return sum(attention[:, j].T[:, None] * values[rows] for j, rows in enumerate(indices.flatten(0, 1).T))

    inputs = [cloud(groups, 3, 2 * points), cloud(2 * points, 4, groups, seed=1)]
    ours = results(lambda _, *x: attend(*x, indices), nn.Identity(), [part.to(dtype) for part in inputs])
    assert_same(ours, results(slowly, nn.Identity(), inputs), 1e-5)
