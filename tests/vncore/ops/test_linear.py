import pytest
import torch
import torch.nn.functional as F
from torch import nn

from tests.literal.compare import assert_same, cloud, results
from vncore.ops.linear import batched_linear, linear


@pytest.fixture(autouse=True)
def by_onednn_on_any_processor(monkeypatch):
    monkeypatch.setattr("vncore.ops.linear.HAS_AVX512", True)
    monkeypatch.setattr("vncore.ops.linear._IS_INTEL", False)


@pytest.mark.parametrize("rows", [(5,), (1001,), (2, 170, 3)], ids=["small", "odd", "even"])
def test_linear_is_f_linear(rows):
    inputs = [cloud(*shape, dtype=torch.float32) for shape in ((*rows, 67), (70, 67), (70,))]
    assert_same(*(results(lambda _, *x, f=f: f(*x), nn.Identity(), inputs) for f in (linear, F.linear)), 1e-5)


@pytest.mark.parametrize("batch, rows", [(3, 3), (1, 1000), (3, 1001)])
def test_batched_linear_is_a_product_for_each(batch, rows):
    inputs = [cloud(batch, *shape, dtype=torch.float32) for shape in ((rows, 67), (70, 67), (70,))]
    expected = results(lambda _, x, weight, bias: x @ weight.mT + bias[:, None], nn.Identity(), inputs)
    assert_same(results(lambda _, *x: batched_linear(*x), nn.Identity(), inputs), expected, 1e-5)
