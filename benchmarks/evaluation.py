"""Full tests of both models, through the callbacks that `test` runs."""

import copy

import torch
from torch import Tensor

from benchmarks.measure import Row, Setting
from benchmarks.shapes import test_category
from benchmarks.training import authors_rist
from callbacks.orientation import OrientationScorer
from callbacks.transfer import TransferScorer
from choir.networks.equivariant import Choir
from tests.literal import choir as literal_choir
from tests.literal import rist as literal_rist


@torch.no_grad()
def rist_test(setting: Setting) -> Row:
    """Every pair costs the literal formulation the same, so its time is that of one batch of pairs, multiplied."""
    count = setting.batch(24, setting.by_size(341, 341, 34), large_on_cpu=2)
    category, network = test_category(count, setting.points(), setting.device), authors_rist().to(setting.device).eval()
    pairs, sampled = count * (count - 1) // 2, min(8 if setting.on_gpu else 1, count // 2)
    first, second = category.shapes["points"][: 2 * sampled].chunk(2)
    return Row(
        f"{count} x {setting.points():,} points, every ordered pair",
        setting.measure(lambda: TransferScorer().score(network, category)),
        setting.measure_literal(lambda: literal_rist.match_pairs(network, first, second), pairs / sampled),
    )


@torch.no_grad()
def choir_test(setting: Setting) -> Row:
    count, points = setting.batch(1, setting.by_size(341, 341, 34)), setting.points(1024)
    category, network = test_category(count, 2 * points, setting.device), Choir().to(setting.device).eval()
    scorer, literal = OrientationScorer(points, rotations=10 if setting.on_gpu else 4), copy.deepcopy(network)

    def forward(clouds: Tensor) -> Tensor:
        return literal_choir.orientation(literal, clouds)

    literal.forward = forward  # type: ignore[method-assign, assignment]
    return Row(
        f"{count} x {points:,} points, {1 + 3 * scorer.rotations} views each",
        setting.measure(lambda: scorer.score(network, category)),
        setting.measure_literal(lambda: scorer.score(literal, category)),
    )
