import subprocess
import sys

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


def test_large_systems_are_solved_after_the_thread_count_was_set(pytestconfig):
    """In a process of its own, since a failure is a hang."""
    code = """
import torch
from choir.alignment.regression import precision
from vncore.voting import trend
torch.set_num_threads(2)
torch.manual_seed(0)
features, likeness = torch.randn(2, 300, 200), torch.rand(100, 24, 100)
found = trend(features[..., :5], features), precision(likeness, 100.0)
torch.set_num_threads(1)
torch.testing.assert_close(found, (trend(features[..., :5], features), precision(likeness, 100.0)), rtol=0, atol=1e-4)
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120, cwd=pytestconfig.rootpath)
