import torch

from vncore.damage import cut_by_plane


def test_a_plane_cuts_each_cloud_s_share_from_the_low_side():
    points = torch.randn(3, 1000, 3, generator=torch.Generator().manual_seed(0))
    directions, shares = 5 * torch.eye(3)[:, None], torch.tensor([[0.0], [0.25], [0.5]])
    cut = cut_by_plane(points, directions, shares)
    assert cut.sum(1).tolist() == [0, 250, 500]
    assert points[1, cut[1], 1].max() < points[1, ~cut[1], 1].min()
    estimated = cut_by_plane(points, directions, shares, sample=256).float().mean(1, keepdim=True)
    torch.testing.assert_close(estimated, shares, atol=0.06, rtol=0)
