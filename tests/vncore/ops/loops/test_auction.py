import pytest
import torch

from vncore.ops import assignment
from vncore.ops.loops.auction import bid


@pytest.mark.parametrize("squared", [True, False])
@pytest.mark.parametrize("count", [2, 64, 301])
def test_a_round_agrees_with_plain_torch(count, squared):
    bidders, items = torch.randn(2, 3, count, 3)
    bidders[:, 0] = items[:, 1]
    choices = torch.stack([torch.randperm(count) for _ in range(3)])
    owners = choices.argsort().where(torch.rand(3, count) < 0.5, -1)
    offers, outcomes = assignment._price_bits(torch.rand(3, count)) + owners + 1, []
    for function in bid, assignment._bid:
        chosen = choices.clone()
        new = function(bidders, items, offers, chosen, torch.tensor([0.1, 0.2, 0.3]), squared)
        outcomes.append((assignment._owners(new), chosen, (new >> 32).int().view(torch.float32)))
    assert not torch.equal(outcomes[0][0], owners)
    torch.testing.assert_close(*outcomes, rtol=0, atol=2e-3)  # the root of a matrix product's rounding
