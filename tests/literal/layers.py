"""Vector Neuron layers, one tensor operation for each step of their definition."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tests.literal.operators import gather, graph
from vncore.edge_conv import VNDGCNN, VNEdgeConv
from vncore.layers import EPSILON, NEGATIVE_SLOPE, VNBlock, VNInvariant
from vncore.neighbors import Graph
from vncore.ops.batch_norm import BatchNorm


def batch_norm(norm: BatchNorm, values: Tensor, weights: Tensor | None = None) -> Tensor:
    """`weights` `(...)` say how much each row of `(..., C)` counts."""
    rows = values.flatten(0, -2)
    if weights is None or not norm.training:
        state = norm.running_mean, norm.running_var, norm.weight, norm.bias
        return F.batch_norm(rows, *state, norm.training, norm.MOMENTUM, norm.EPSILON).view_as(values)
    shares = weights.flatten() / weights.sum()
    mean = shares @ rows
    centered = values - mean
    variance = shares @ centered.flatten(0, -2).square()
    with torch.no_grad():
        norm.running_mean.lerp_(mean, norm.MOMENTUM)
        norm.running_var.lerp_(variance * len(rows) / (len(rows) - 1), norm.MOMENTUM)
    return centered * (norm.weight / (variance + norm.EPSILON).sqrt()) + norm.bias


def vn_block(block: VNBlock, features: Tensor, weights: Tensor | None = None) -> Tensor:
    vectors, directions = (F.linear(features, weight) for weight in block.linear.weight.chunk(2))
    if block.norm:
        lengths = (vectors.square().sum(-2, keepdim=True) + EPSILON).sqrt()
        vectors = vectors * (batch_norm(block.norm.lengths, lengths, weights) / lengths)
    along = (vectors * directions).sum(-2, keepdim=True) / (directions.square().sum(-2, keepdim=True) + EPSILON)
    return vectors - (1 - NEGATIVE_SLOPE) * along.clamp_max(0) * directions


def run(module: nn.Module, values: Tensor) -> Tensor:
    """A layer or a sequence of them."""
    if isinstance(module, nn.Sequential):
        for layer in module:
            values = run(layer, values)
        return values
    if isinstance(module, VNBlock):
        return vn_block(module, values)
    if isinstance(module, BatchNorm):
        return batch_norm(module, values)
    if isinstance(module, nn.Linear):
        return F.linear(values, module.weight, module.bias)
    return module(values)


def edge_features(features: Tensor, indices: Tensor, cross: bool = False) -> Tensor:
    others = gather(features, indices)
    centers = features[:, :, None].expand_as(others)
    return torch.cat([others - centers, centers, *([torch.linalg.cross(others, centers, dim=-2)] if cross else [])], -1)


def edge_conv(layer: VNEdgeConv, features: Tensor, neighbors: Graph, weighted: bool = True) -> Tensor:
    edges = edge_features(features, neighbors.indices, layer.cross)
    if not weighted:
        return vn_block(layer.block, edges).mean(2)
    return (vn_block(layer.block, edges, neighbors.weights) * neighbors.weights[..., None, None]).sum(2)


def vn_dgcnn(encoder: VNDGCNN, features: Tensor) -> Tensor:
    options = encoder.neighbors, encoder.weighted, encoder.support
    neighbors = graph(features[..., 0], *options)
    levels: list[Tensor] = []
    for layer in encoder.layers:
        if levels and encoder.dynamic:
            neighbors = graph(features.flatten(-2), *options)
        features = edge_conv(layer, features, neighbors, encoder.weighted)
        levels.append(features)
    return vn_block(encoder.output, torch.cat(levels, -1) if encoder.pyramid else features)


def invariant(layer: VNInvariant, features: Tensor, global_feature: Tensor) -> Tensor:
    joined = torch.cat([features, global_feature[:, None].expand(-1, features.shape[1], -1, -1)], -1)
    frame = run(layer.frame, vn_block(layer.first, joined))
    return run(layer.output, (frame.mT @ joined).flatten(-2))
