"""Full tests of both models, through the callbacks that `test` runs."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor
from vncore.callbacks.orientation import OrientationScorer
from vncore.callbacks.scorer import Category
from vncore.callbacks.transfer import TransferScorer

from benchmarks.measure import Measurement, Row, Setting
from benchmarks.shapes import test_category
from benchmarks.training import authors_rist
from choir.networks.equivariant import Choir
from tests.literal import choir as literal_choir
from tests.literal import rist as literal_rist
from vncore.network import Network


@torch.no_grad()
def rist_test(setting: Setting) -> Row:
    """Every pair costs the literal formulation the same, so its time is that of one batch of pairs, multiplied."""
    count = setting.batch(16, setting.by_size(341, 341, 34), large_on_cpu=2)
    category, network = test_category(count, setting.points(), setting.device), authors_rist().to(setting.device).eval()
    pairs, sampled = count * (count - 1) // 2, min(8 if setting.on_gpu else 1, count // 2)
    first, second = category.shapes["points"][: 2 * sampled].chunk(2)
    ours = setting.measure(lambda: TransferScorer().score(network, category))
    literal = setting.measure_literal(lambda: literal_rist.match_pairs(network, first, second), pairs / sampled)
    return Row(_pairs_work(category, ours), ours, literal)


@torch.no_grad()
def pairs_test(setting: Setting, build: Callable[[], Network], cpu_shapes: int) -> Row:
    count = setting.batch(cpu_shapes, setting.by_size(341, 341, 34), large_on_cpu=2)
    category, network = test_category(count, setting.points(), setting.device), build().to(setting.device).eval()
    ours = setting.measure(lambda: TransferScorer().score(network, category))
    return Row(_pairs_work(category, ours), ours)


def _pairs_work(category: Category, measurement: Measurement) -> str:
    count, points, _ = category.shapes["points"].shape
    rate = count * (count - 1) / measurement.seconds
    return f"{count} x {points:,} points, every ordered pair: {rate:,.{1 if rate < 10 else 0}f} a second"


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
