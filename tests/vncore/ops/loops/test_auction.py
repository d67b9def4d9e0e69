import pytest
import torch

from vncore.ops import assignment
from vncore.ops.loops.auction import bid


def bid_in_turn(bidders, items, prices, owners, choices, increment, squared):
    for row, point in enumerate(bidders):
        if owners[choices[row]] != row:
            (best, second_best), (item, _) = ((items - point).norm(dim=1) ** (1 + squared) + prices).topk(2, 0, False)
            prices[item] += second_best - best + increment
            owners[item], choices[row] = row, item


@pytest.mark.parametrize("squared", [True, False])
@pytest.mark.parametrize("count", [2, 64, 301])
def test_a_round_agrees_with_a_slow_loop(count, squared):
    bidders, items = torch.randn(2, 3, count, 3)
    bidders[:, 0] = items[:, 1]
    choices, increments = torch.stack([torch.randperm(count) for _ in range(3)]), torch.tensor([0.1, 0.2, 0.3])
    prices, owners = torch.rand(3, count), choices.argsort().where(torch.rand(3, count) < 0.5, -1)
    chosen = choices.clone()
    offers = bid(bidders, items, assignment._price_bits(prices) + owners + 1, chosen, increments, squared)
    assert not torch.equal(assignment._owners(offers), owners)
    for market in zip(bidders, items, prices, owners, choices, increments, strict=True):
        bid_in_turn(*market, squared)
    found = (offers >> 32).int().view(torch.float32), assignment._owners(offers), chosen
    torch.testing.assert_close(found, (prices, owners, choices), rtol=0, atol=1e-4)
