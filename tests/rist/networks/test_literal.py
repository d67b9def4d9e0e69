from functools import partial

import pytest
import torch

from rist.losses import ReconstructionLoss
from rist.networks.equivariant import Rist
from rist.networks.parts import Encoder, GlobalVectors, Transform
from tests.literal import rist as literal
from tests.literal.compare import assert_agree, cloud, unsettle
from vncore.protocols import select_shapes

small_encoder = partial(Encoder, [4, 5, 6], 5)
VARIANTS = {
    "paper": {},
    "released": {"encoder": small_encoder(pyramid=False)},
    "quick": {
        "encoder": small_encoder(
            dynamic_graph=False, weighted_neighbors=True, support_points=17, batch_norm=False, moments=True
        ),
        "global_vectors": GlobalVectors(frames=2),
        "transform": Transform(layer_norm=True),
        "decoder": "skip",
    },
    "global": {"transform": Transform("global"), "decoder": "mlp"},
    "uv": {"transform": Transform("uv")},
}


def small_network(variant):
    torch.manual_seed(0)
    return unsettle(Rist(7, 8, 16, **{"encoder": small_encoder(), **VARIANTS[variant]})).double()


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("variant", VARIANTS)
def test_losses_and_gradients_agree(variant, training):
    loss = ReconstructionLoss(500, 2, 0, 100, squared_chamfer=variant != "paper")
    partners = torch.tensor([[1, 2], [2, 0], [0, 1]])

    def stacked(function):
        def terms(network, points):
            values = function(network, {"points": points, "partners": partners})
            return torch.stack([values[name] for name in ("mse", "emd", "cross_chamfer")])

        return terms

    slow = stacked(lambda network, batch: literal.loss_terms(loss, network, batch))
    assert_agree(stacked(loss), slow, small_network(variant).train(training), cloud(3, 29, 3))


@torch.no_grad()
def test_encoding_once_gives_the_matches_of_encoding_each_pair():
    network, points = small_network("quick").eval(), cloud(3, 29, 3)
    first, second, code = torch.tensor([0, 0, 1]), torch.tensor([1, 2, 2]), network.encode(points)
    there, back = literal.match_pairs(network, points[first], points[second])
    assert len(there.unique()) > 1
    assert torch.equal(network.correspond(select_shapes(code, first), select_shapes(code, second)).indices, there)
    assert torch.equal(network.correspond(select_shapes(code, second), select_shapes(code, first)).indices, back)
