import subprocess
import sys

import pytest
import torch

from choir.losses import PairLoss
from choir.networks.equivariant import Choir
from rist.losses import ReconstructionLoss
from rist.networks.equivariant import Rist
from rist.networks.parts import Encoder
from tests.literal.compare import assert_agree, cloud, unsettle
from vncore.training.acceleration import fused

MODELS = {
    "rist": (lambda: Rist(4, 4, 6, Encoder([3, 4], 4, weighted_neighbors=True), decoder="skip"), ReconstructionLoss()),
    "choir": (lambda: Choir([3, 4], 4, width=16, blocks=1, attention_neighbors=3), PairLoss()),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.slow
def test_a_loss_compiles_to_one_graph_with_the_same_results(name):
    torch.manual_seed(0)
    build, loss = MODELS[name]
    rest = {"partners": torch.tensor([[1], [0]]), "rotation": torch.eye(3).double().repeat(2, 1, 1)}

    def total(terms):
        return lambda network, points: sum(terms(network, {"points": points, **rest}).values())

    compiled = torch.compile(loss, backend="aot_eager", fullgraph=True, dynamic=False)
    assert_agree(total(compiled), total(loss), unsettle(build()).double(), cloud(2, 11, 3))


def test_the_cpu_does_not_compile_unless_asked():
    loss = PairLoss()
    assert fused(loss, torch.device("cpu")) is loss
    assert fused(loss, torch.device("cpu"), True) is not loss


@pytest.mark.slow
def test_the_layers_load_neither_triton_nor_the_compiler():
    """Either would add a second to every short command."""
    code = """
import sys, torch, vncore.distances, vncore.edge_conv
vncore.edge_conv.VNDGCNN([2, 2], 2, 3)(torch.randn(1, 9, 3, 1))
assert not {"triton", "torch._dynamo"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)
