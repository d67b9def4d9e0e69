import torch
from torch import nn

from tests.literal.compare import assert_agree, cloud
from vncore.ops.attention import attend


def test_agrees_with_a_loop_where_some_points_are_nobodys_neighbour():
    indices = torch.tensor([[1, 1, 3, 1, 3], [3, 2, 3, 2, 1]])

    def loop(_, attention, values):
        return sum(attention[:, j, :, None] * values[:, rows] for j, rows in enumerate(indices))

    assert_agree(lambda _, *x: attend(*x, indices), loop, nn.Identity(), cloud(3, 2, 5), cloud(3, 5, 4, seed=1))
