import pytest
import torch
from torch import nn

from tests.equivariance import assert_equivariant
from tests.literal import layers as literal
from tests.literal.compare import assert_agree, cloud, unsettle
from vncore import layers
from vncore.edge_conv import VNDGCNN, VNEdgeConv
from vncore.layers import VNBatchNorm, VNBlock, VNInvariant, VNLinear, mean_pool, vector_relu
from vncore.neighbors import neighbor_graph
from vncore.ops.activation import blocks

in_both_modes = pytest.mark.parametrize("training", [True, False], ids=["train", "eval"])
in_both_dtypes = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=["blocks", "loops"])
def route(request, monkeypatch):
    """Small inputs take the route of large ones too, in several blocks of which the last is short."""
    monkeypatch.setenv("VNCORE_KERNELS", str(int(request.param == "loops")))
    monkeypatch.setattr(layers, "_LOOP_SIZE", 0)
    monkeypatch.setattr(blocks, "_CPU_BLOCK", 130 // torch.get_num_threads())


def on_graph(layer, features):
    return layer(features, neighbor_graph(features.flatten(-2), 4))


def with_mean(layer, features):
    return layer(features, mean_pool(features))


# Each entry: how to build it for a width, how to call it, and what it gives.
LAYERS = {
    "linear": (lambda c: VNLinear(c, 5), nn.Module.__call__, "vectors"),
    "batch_norm": (VNBatchNorm, nn.Module.__call__, "vectors"),
    "relu": (lambda c: VNLinear(c, c), lambda layer, x: vector_relu(x, layer(x)), "vectors"),
    "pool": (nn.Identity, lambda _, x: mean_pool(x), "vectors"),
    "block": (lambda c: VNBlock(c, 3), nn.Module.__call__, "vectors"),
    "plain_block": (lambda c: VNBlock(c, 5, batch_norm=False), nn.Module.__call__, "vectors"),
    "invariant": (lambda c: VNInvariant(c, c, 5), with_mean, "invariant"),
    "edge_conv": (lambda c: VNEdgeConv(c, 3), on_graph, "vectors"),
    "cross_edge_conv": (lambda c: VNEdgeConv(c, 5, cross=True), on_graph, "vectors"),
    "dgcnn": (lambda c: VNDGCNN([3, 4], 5, 4, in_channels=c), nn.Module.__call__, "vectors"),
}


@in_both_modes
@in_both_dtypes
@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("batch, points, channels", [(2, 11, 4), (3, 3, 3)])
@pytest.mark.parametrize("name", LAYERS)
def test_every_layer_is_equivariant(name, batch, points, channels, dtype, training):
    build, call, gives = LAYERS[name]
    layer = unsettle(build(channels)).to(dtype).train(training)
    features = cloud(batch, points, 3, channels, dtype=dtype)
    assert_equivariant(lambda x: call(layer, x), features, takes="vectors", gives=gives, rotations=1)


@in_both_modes
@in_both_dtypes
@pytest.mark.parametrize("kind", ["grid", "duplicates", "one_point_many_times"])
def test_ties_between_neighbours_do_not_break_equivariance(kind, dtype, training):
    points = {
        "grid": torch.cartesian_prod(*[torch.arange(4.0)] * 3)[None] / 4 - 0.3,
        "duplicates": cloud(2, 15, 3).repeat(1, 2, 1),
        "one_point_many_times": torch.cat([cloud(1, 20, 3), cloud(1, 1, 3, seed=1).expand(-1, 12, -1) + 5], 1),
    }[kind].to(dtype)
    encoder = VNDGCNN([4, 5], 6, neighbors=8, dynamic=kind != "grid").to(dtype).train(training)
    assert_equivariant(lambda x: encoder(x[..., None]), points, gives="vectors")


@pytest.mark.parametrize(
    "broken, message",
    [
        (torch.relu, "not equivariant"),
        (lambda x: x + 0.1, "not equivariant"),
        (lambda x: torch.linalg.cross(x, x.roll(1, 0), dim=0), "not equivariant"),
        (lambda x: x * torch.nan, "not finite"),
        (torch.zeros_like, "constant"),
    ],
)
def test_the_check_rejects_a_broken_layer(broken, message):
    layer = VNBlock(3, 3)
    with pytest.raises(AssertionError, match=message):
        assert_equivariant(lambda x: broken(layer(x)), torch.randn(3, 5, 3, 3), takes="vectors", gives="vectors")


@in_both_modes
@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("batch_norm", [True, False])
class TestAgainstTheLiteralFormulation:
    def test_block(self, batch_norm, training):
        block = unsettle(VNBlock(4, 5, batch_norm)).double().train(training)
        assert_agree(nn.Module.__call__, literal.vn_block, block, cloud(2, 19, 3, 4))

    def test_invariant(self, batch_norm, training):
        layer = unsettle(VNInvariant(4, 7, 5, batch_norm)).double().train(training)
        assert_agree(nn.Module.__call__, literal.invariant, layer, cloud(2, 19, 3, 4), cloud(2, 3, 7, seed=2))

    @pytest.mark.parametrize("cross", [False, True])
    @pytest.mark.parametrize("neighbors", [1, 6])
    def test_edge_conv(self, neighbors, cross, batch_norm, training):
        layer = unsettle(VNEdgeConv(2, 5, cross, batch_norm)).double().train(training)
        graph = neighbor_graph(cloud(2, 19, 3), neighbors)
        assert_agree(lambda m, x: m(x, graph), lambda m, x: literal.edge_conv(m, x, graph), layer, cloud(2, 19, 3, 2))


def test_the_edge_convolution_keeps_no_features_of_edges():
    features, sizes = cloud(1, 50, 3, 8).requires_grad_(), []
    graph = neighbor_graph(features.flatten(-2), 20)
    with torch.autograd.graph.saved_tensors_hooks(lambda x: sizes.append(x.numel()) or x, lambda x: x):
        VNEdgeConv(8, 8).double()(features, graph)
    assert max(sizes) <= 50 * 3 * 16


@pytest.mark.usefixtures("route")
def test_zero_vectors_and_autocast_give_finite_float32():
    encoder, points = VNDGCNN([4, 4], 4, 3), torch.cat([torch.zeros(2, 8, 3), torch.randn(2, 8, 3)], 1)
    with torch.autocast("cpu", torch.bfloat16):
        output = encoder(points[..., None])
        output.square().sum().backward()
    assert output.dtype == torch.float32
    assert all(parameter.grad.isfinite().all() for parameter in encoder.parameters())
