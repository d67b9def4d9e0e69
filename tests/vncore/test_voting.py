import torch

from vncore.protocols import Correspondence
from vncore.voting import label_shares, trend


def test_the_trend_of_a_linear_function_is_itself_and_that_of_noise_is_its_mean():
    generator = torch.Generator().manual_seed(0)
    features, noise = torch.randn(2, 2, 4000, 3, generator=generator)
    linear = 5 + features @ torch.randn(3, 2, generator=generator)
    torch.testing.assert_close(trend(linear, features + 9), linear, atol=0.03, rtol=0)
    assert (trend(3 + noise, features) - 3).abs().max() < 0.2


def test_a_border_moves_to_where_the_target_changes_and_no_label_spreads_beyond_its_votes():
    rows = torch.arange(200)
    source_labels, target_side = (rows >= 103).long()[None], (rows >= 100).long()
    neighbors = (rows[:, None] + torch.arange(-5, 6)).clamp(0, 199)
    match = Correspondence(rows[None], torch.ones(1, 200), neighbors=neighbors[None])
    assert (label_shares(match, source_labels, 2).argmax(2) != target_side).sum() == 3

    shares = label_shares(match._replace(features=target_side[None, :, None].float()), source_labels, 2)[0]
    assert torch.equal(shares.argmax(1), target_side)
    assert (shares[:98, 0] == 1).all()
