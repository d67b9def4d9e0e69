import pytest
import torch
from torch import nn

from choir.networks.equivariant import Choir
from choir.networks.segmenters import PartSegmenter
from tests.literal import choir as literal
from tests.literal.compare import assert_agree, cloud, unsettle

pytestmark = pytest.mark.parametrize("training", [True, False])


@pytest.mark.parametrize("options", [{}, {"weighted_neighbors": False}, {"moments": True, "support_points": 17}])
def test_orientations_and_gradients_agree(options, training):
    torch.manual_seed(0)
    network = unsettle(Choir([4, 5, 6], 7, width=24, blocks=2, attention_neighbors=5, **options))
    assert_agree(nn.Module.__call__, literal.orientation, network.double().train(training), cloud(3, 29, 3))


def test_part_logits_and_gradients_agree(training):
    torch.manual_seed(0)
    network = unsettle(PartSegmenter({"airplane": 4, "chair": 4}, width=5, neighbors=6)).double().train(training)
    category = torch.tensor([1, 0, 1])
    assert_agree(
        lambda m, x: m.segment(x, category), lambda m, x: literal.segment(m, x, category), network, cloud(3, 29, 3)
    )
