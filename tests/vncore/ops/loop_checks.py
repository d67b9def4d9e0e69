"""The CPU's loops, really built, against the oracle. That takes minutes, so pytest runs this file only by name."""

import pytest
import torch
from torch import nn

from tests.literal import layers as literal
from tests.literal.compare import assert_same, cloud, results, unsettle
from vncore import layers
from vncore.edge_conv import VNEdgeConv
from vncore.neighbors import neighbor_graph
from vncore.ops.activation import blocks, loops


@pytest.fixture(autouse=True)
def only_loops(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(layers, "_BLOCKWISE_SIZE", 0)
    monkeypatch.setattr(loops, "_LEAST_WORK", 0)
    monkeypatch.setattr(loops, "_BLOCK", 2000)
    monkeypatch.setattr(blocks, "_blocks", None)


@pytest.mark.parametrize("batch_norm", [True, False])
@pytest.mark.parametrize("channels", [21, 32])
@pytest.mark.parametrize("kind", ["single", "summed", "projected"])
def test_values_and_gradients(kind, channels, batch_norm):
    features = cloud(2, 37, 3, 1 if kind == "projected" else 5)
    if kind == "single":
        layer, ours, theirs = layers.VNBlock(5, channels, batch_norm), nn.Module.__call__, literal.vn_block
    else:
        layer = VNEdgeConv(features.shape[-1], channels, kind == "projected", batch_norm)
        graph = neighbor_graph(cloud(2, 37, 3), 6)
        ours, theirs = lambda m, x: m(x, graph), lambda m, x: literal.edge_conv(m, x, graph)

    def outcome(call, dtype):
        # A first layer's input needs no gradient, and the loops give it none.
        fixed = features.to(dtype)
        if kind == "projected":
            return results(lambda module: call(module, fixed), layer.to(dtype), [])
        return results(call, layer.to(dtype), [fixed])

    unsettle(layer)
    assert_same(outcome(ours, torch.float32), outcome(theirs, torch.float64), 1e-4)
