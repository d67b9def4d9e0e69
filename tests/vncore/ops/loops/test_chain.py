from itertools import pairwise

import pytest
import torch

from tests.literal import layers as literal
from tests.literal.compare import cloud, unsettle
from vncore import layers
from vncore.layers import VNBlock, VNChain, VNLinear


@pytest.fixture(autouse=True)
def small_inputs_take_the_loop(monkeypatch):
    monkeypatch.setattr(layers, "_LOOP_SIZE", 0)


def chain_of(widths, batch_norm=True):
    blocks = [VNBlock(*pair, batch_norm) for pair in pairwise(widths[:-1])]
    return unsettle(VNChain(*blocks, VNLinear(*widths[-2:]))).float().eval()


@pytest.mark.parametrize("points", [1, 16, 1001])
@pytest.mark.parametrize(("widths", "batch_norm"), [((16, 16, 1), False), ((5, 21, 1, 7, 2), True)])
@torch.no_grad()
def test_one_loop_agrees_with_the_literal_layers(widths, batch_norm, points, monkeypatch):
    chain, features = chain_of(widths, batch_norm), cloud(2, points, 3, widths[0])
    monkeypatch.setattr(VNBlock, "forward", None)
    found = chain(features.float())
    torch.testing.assert_close(found.double(), literal.run(chain.double(), features), rtol=1e-4, atol=1e-4)


@torch.no_grad()
def test_a_norm_in_training_uses_the_batch():
    chain, features = chain_of((4, 6, 1)), cloud(50, 3, 4).float()
    chain[0].norm.train()
    torch.testing.assert_close(chain(features), literal.run(chain, features), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("shape", [(9, 3, 5), (9, 2, 4)])
@torch.no_grad()
def test_vectors_that_do_not_fit_are_refused(shape):
    with pytest.raises(ValueError, match="not fit"):
        chain_of((4, 6, 1))(torch.randn(shape))
