"""The operators, at the sizes that RIST gives them. Those with gradients run forward and backward."""

from collections.abc import Callable

import torch
from torch import Tensor

from benchmarks.measure import Row, Setting, total_bytes
from benchmarks.shapes import airplanes
from tests.literal import layers as literal_layers
from tests.literal import operators as literal
from vncore.distances import chamfer_distance, earth_movers_distance
from vncore.edge_conv import VNEdgeConv
from vncore.neighbors import nearest_neighbors, neighbor_graph

NEIGHBORS = 30


def _clouds(setting: Setting) -> tuple[Tensor, str]:
    batch, points = setting.batch(2, 16), setting.points()
    return airplanes(batch, points, setting.device)["points"], f"{batch} x {points:,} points"


def neighbors(setting: Setting, width: int, k: int) -> Row:
    features, size = _clouds(setting)
    if width > 3:
        features = (features @ torch.randn(3, width, device=setting.device)).sin()
    return Row(
        f"{size}, {width} dimensions, k = {k}",
        setting.measure(lambda: nearest_neighbors(features, features, k)),
        setting.measure_literal(lambda: literal.nearest_neighbors(features, features, k)),
        features.nbytes + features.shape[:2].numel() * k * (8 + 4),
    )


def edge_conv(setting: Setting) -> Row:
    points, size = _clouds(setting)
    layer, graph = VNEdgeConv(42, 85).to(setting.device), neighbor_graph(points, NEIGHBORS, weighted=False)
    features = torch.randn(*points.shape, 42, device=setting.device, requires_grad=True)
    upstream = torch.randn(*points.shape, 85, device=setting.device)
    return Row(
        f"{size}, 42 to 85 channels, k = {NEIGHBORS}",
        setting.measure(lambda: layer(features, graph).backward(upstream), warm=True),
        setting.measure_literal(lambda: literal_layers.edge_conv(layer, features, graph, False).backward(upstream)),
        # The input is read in both passes and its gradient written; the output is written and its gradient read.
        total_bytes([features] * 3 + [upstream] * 2 + [*graph] * 2),
    )


def _distance(setting: Setting, ours: Callable[..., Tensor], theirs: Callable[..., Tensor] | None) -> Row:
    target, size = _clouds(setting)
    noisy = (target + 0.03 * torch.randn_like(target)).requires_grad_()
    return Row(
        size,
        setting.measure(lambda: ours(noisy, target).sum().backward()),
        setting.measure_literal(lambda: theirs(noisy, target).sum().backward()) if theirs else None,
        3 * target.nbytes,
    )


def chamfer(setting: Setting) -> Row:
    return _distance(setting, chamfer_distance, literal.chamfer_distance)


def emd(setting: Setting) -> Row:
    # SciPy's exact solver takes cubic time, whatever the device.
    return _distance(setting, earth_movers_distance, None if setting.size == "large" else literal.earth_movers_distance)
