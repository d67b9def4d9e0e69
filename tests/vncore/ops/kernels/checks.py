"""Each kernel against the oracle. `test_kernels.py` runs this file in Triton's interpreter, and on a GPU."""

import os

import pytest
import torch
from torch import nn

from tests.literal import layers, operators
from tests.literal.compare import assert_same, cloud, results, unsettle
from vncore.distances import chamfer_distance
from vncore.edge_conv import VNEdgeConv
from vncore.neighbors import Graph, nearest_neighbors, neighbor_graph
from vncore.ops import assignment, kernels, loops, search
from vncore.ops.activation import blocks

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE = "cpu" if INTERPRETED else "cuda"


def placed(value):
    return value.to(DEVICE, torch.float32)


@pytest.fixture
def only_kernels(monkeypatch):
    """A silent fall back to torch must not pass for a kernel."""
    assert kernels.usable(placed(torch.zeros(1)))
    for module, name in (blocks, "_blocks"), (search, "distance_blocks"), (assignment, "_bid"):
        monkeypatch.setattr(module, name, None)
    monkeypatch.setattr(loops, "usable", lambda _: False)


@pytest.mark.usefixtures("only_kernels")
@pytest.mark.parametrize(
    "batch, queries, references, width, k",
    [
        (3, 3, 3, 3, 3),
        (1, 1, 1, 1, 1),
        (2, 37, 259, 3, 1),
        (2, 17, 131, 7, 5),
        (1, 5, 300, 63, 31),
        (1, 2, 130, 3, 128),
    ],
)
@pytest.mark.parametrize("ties", [False, True])
def test_neighbours(batch, queries, references, width, k, ties):
    clouds = [cloud(batch, queries, width) + 1000, cloud(batch, references, width, seed=2) + 1000]
    clouds = [(points.round() if ties else points).float() for points in clouds]
    indices, distances = (found.cpu() for found in nearest_neighbors(*map(placed, clouds), k))
    exact = operators.squared_distances(*(points.double() - 1000 for points in clouds))
    assert (indices.sort().values.diff() > 0).all()
    for actual in exact.gather(2, indices), distances.double():
        torch.testing.assert_close(actual, exact.topk(k, largest=False).values, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("k", [1, 4])
def test_nan_leads_to_valid_rows(k):
    points = placed(torch.full((1, 5, 3), -torch.nan))
    assert torch.equal(nearest_neighbors(points, points, k).indices.cpu(), torch.arange(k).expand(1, 5, k))


@pytest.mark.usefixtures("only_kernels")
def test_chamfer():
    clouds = [cloud(2, 37, 3), cloud(2, 131, 3, seed=2)]
    actual = results(lambda _, *x: chamfer_distance(*x), nn.Identity(), list(map(placed, clouds)))
    assert_same(actual, results(lambda _, *x: operators.chamfer_distance(*x), nn.Identity(), clouds), 1e-5)


@pytest.mark.parametrize("squared", [False, True])
def test_a_round_of_bids(squared):
    """Most bidders already own an item, and some of those are out of reach."""
    from vncore.ops.kernels.auction import bid

    count = 301
    bidders, items, increments = (
        cloud(2, count, 3).float(),
        cloud(2, count, 3, seed=2).float(),
        torch.tensor([0.1, 0.2]),
    )
    choices = cloud(2, count).argsort()
    owners = torch.where(torch.arange(count) % 20 == 0, -1, choices.argsort())
    prices = torch.where(torch.arange(count) % 20 == 1, torch.inf, cloud(2, count, seed=3).abs()).float()
    offers = assignment._price_bits(prices) + owners + 1
    outcomes = []
    for function, device in (bid, DEVICE), (assignment._bid, "cpu"):
        state = [value.clone().to(device) for value in (bidders, items, offers, choices, increments)]
        new = function(*state, squared).cpu()
        outcomes.append((assignment._owners(new), (new >> 32).int().view(torch.float32), state[3].cpu()))
    assert not torch.equal(outcomes[0][0], owners)
    torch.testing.assert_close(*outcomes, rtol=1e-4, atol=1e-4)


@pytest.mark.usefixtures("only_kernels")
@pytest.mark.parametrize("count", [1, 13] if INTERPRETED else [1, 37, 1000, 1025])
def test_the_whole_auction(count):
    first, second = cloud(1, count, 3), cloud(1, count, 3, seed=2)
    rows = assignment.auction(placed(first), placed(second), False).cpu()
    assert torch.equal(rows[0].sort().values, torch.arange(count))
    assert (first - second[:, rows[0]]).norm(dim=-1).mean() < 1.25 * operators.earth_movers_distance(first, second)


@pytest.mark.parametrize("batch_norm, training", [(True, True), (True, False), (False, True)])
@pytest.mark.parametrize(
    "cross, in_channels, out_channels, points, k",
    [(False, 4, 7, 13, 3), (False, 3, 1, 3, 1), (True, 1, 5, 19, 3), (True, 3, 3, 3, 2)],
)
def test_edge_convolution(cross, in_channels, out_channels, points, k, batch_norm, training, request):
    torch.manual_seed(0)
    layer = unsettle(VNEdgeConv(in_channels, out_channels, cross, batch_norm)).double().train(training)
    features = cloud(2, points, 3, in_channels)
    graph = neighbor_graph(features.flatten(-2), k)

    def given(x):
        # The kernels give no gradient for a first layer's input, which is the cloud itself.
        return x.detach() if cross else x

    expected = results(lambda m, x: layers.edge_conv(m, given(x), graph), layer, [features])
    request.getfixturevalue("only_kernels")
    on_device = Graph(graph.indices.to(DEVICE), placed(graph.weights))
    assert_same(results(lambda m, x: m(given(x), on_device), placed(layer), [placed(features)]), expected, 2e-4)
