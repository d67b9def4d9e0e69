import pytest
import torch
from torch import nn

from tests.literal import layers as literal
from tests.literal.compare import assert_same, cloud, results, unsettle
from vncore import layers
from vncore.edge_conv import VNEdgeConv
from vncore.neighbors import Graph, neighbor_graph
from vncore.ops.activation import blocks

POINTS = 141
"""Two clouds make one whole span and a short one."""


@pytest.fixture(autouse=True)
def only_loops(monkeypatch):
    monkeypatch.setattr(layers, "_LOOP_SIZE", 0)
    monkeypatch.setattr(blocks, "_blocks", None)


def outcomes(kind, channels, batch_norm=True, training=True):
    """A function from a type to the results of our layer in float32, or of the literal one in float64."""
    features = cloud(2, POINTS, 3, 2)
    if kind == "single":
        layer, ours, theirs = layers.VNBlock(2, channels, batch_norm), nn.Module.__call__, literal.vn_block
    else:
        layer, graph = VNEdgeConv(2, channels, kind == "projected", batch_norm), neighbor_graph(cloud(2, POINTS, 3), 6)
        ours, theirs = lambda m, x: m(x, graph), lambda m, x: literal.edge_conv(m, x, graph)
    unsettle(layer).train(training)

    def outcome(dtype):
        call, given = ours if dtype == torch.float32 else theirs, features.to(dtype)
        if kind == "projected":  # a first layer's input needs no gradient, and the loops give it none
            return results(lambda module: call(module, given), layer.to(dtype), [])
        return results(call, layer.to(dtype), [given])

    return outcome


@pytest.mark.parametrize(
    "channels, batch_norm, training",
    [(21, True, True), (32, True, False), (21, False, True), (1, True, True), (3, True, True), (7, True, True)],
)
@pytest.mark.parametrize("kind", ["single", "summed", "projected"])
def test_values_and_gradients_agree_with_the_literal_formulation(kind, channels, batch_norm, training):
    outcome = outcomes(kind, channels, batch_norm, training)
    assert_same(outcome(torch.float32), outcome(torch.float64), 1e-4)


@pytest.mark.parametrize("kind", ["single", "summed", "projected"])
def test_the_thread_count_changes_no_output(kind):
    outcome, threads, found = outcomes(kind, 21), torch.get_num_threads(), []
    try:
        for count in 1, 3:
            torch.set_num_threads(count)
            found.append(outcome(torch.float32))
    finally:
        torch.set_num_threads(threads)
    assert torch.equal(found[0]["output"], found[1]["output"])
    assert_same(*found, 1e-5)


@pytest.mark.parametrize("cross", [False, True])
@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda x, rows, weights: (x, rows + 1, weights), "names rows"),
        (lambda x, rows, weights: (x, rows - 1, weights), "names rows"),
        (lambda x, rows, weights: (x, rows[:, :5], weights[:, :5]), "not fit"),
        (lambda x, rows, weights: (x, rows, weights[..., :2]), "not fit"),
        (lambda x, rows, weights: (x[:, :, :2], rows, weights), "not fit"),
    ],
)
def test_a_graph_that_does_not_fit_is_refused(damage, message, cross):
    points = torch.randn(2, 9, 3)
    features, *graph = damage(points[..., None], *neighbor_graph(points, 4))
    with pytest.raises((ValueError, IndexError), match=message):
        VNEdgeConv(1, 21, cross)(features, Graph(*graph))


def test_products_of_another_width_or_weights_of_another_type_are_refused():
    with pytest.raises(ValueError, match="4 channels was given 20"):
        layers.VNBlock(2, 4).eval().activate(torch.randn(9, 3, 40))
    points = torch.randn(1, 9, 3)
    with pytest.raises(TypeError, match="float64"):
        VNEdgeConv(1, 21, cross=True).double()(points[..., None], neighbor_graph(points, 4))
