import torch

from choir.losses.lessons import half_turns
from vncore.rotations import random_rotations


def test_a_share_of_the_frames_get_a_half_turn_about_each_of_their_axes():
    generator = torch.Generator().manual_seed(0)
    axes = random_rotations(3000, generator)
    in_frame = axes @ half_turns(axes, 0.6, generator) @ axes.mT
    signs = in_frame.diagonal(dim1=1, dim2=2).round()
    torch.testing.assert_close(in_frame, signs.diag_embed())
    kinds, counts = signs.unique(dim=0, return_counts=True)
    assert kinds.tolist() == [[-1, -1, 1], [-1, 1, -1], [1, -1, -1], [1, 1, 1]]
    torch.testing.assert_close(counts / 3000, torch.tensor([0.2, 0.2, 0.2, 0.4]), atol=0.03, rtol=0)
    assert half_turns(axes, 0, generator).eq(torch.eye(3)).all()
