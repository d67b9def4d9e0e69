"""CHOIR and the DGCNN segmenter, with every layer applied to every edge."""

import torch
from torch import Tensor

from choir.networks.equivariant import Choir
from choir.networks.point_transformer import SHARED_CHANNELS, AttentionBlock, EdgeMLP, PointTransformer
from choir.networks.segmenters import PartSegmenter
from tests.literal.layers import batch_norm, edge_conv, edge_features, invariant, run
from tests.literal.operators import gather, graph
from vncore.batches import Batch
from vncore.clouds import moment_vectors
from vncore.neighbors import Graph
from vncore.rotations import gram_schmidt


def edge_mlp(mlp: EdgeMLP, edges: Tensor, neighbors: Graph) -> Tensor:
    return run(mlp.second, batch_norm(mlp.norm, run(mlp.first, edges), neighbors.weights).relu())


def attention_block(block: AttentionBlock, features: Tensor, offsets: Tensor, neighbors: Graph) -> Tensor:
    query, key, value = run(block.query_key_value, run(block.enter, features)).chunk(3, -1)
    position = edge_mlp(block.position, offsets, neighbors)
    logits = edge_mlp(block.attention, gather(key, neighbors.indices) - query[:, :, None] + position, neighbors)
    attention = (logits + neighbors.weights.log()[..., None]).softmax(2)
    values = (gather(value, neighbors.indices) + position).unflatten(-1, (SHARED_CHANNELS, -1))
    return (features + run(block.leave, (values * attention[..., None, :]).sum(2).flatten(-2))).relu()


def point_transformer(network: PointTransformer, points: Tensor, features: Tensor, neighbors: Graph) -> Tensor:
    offsets = gather(points, neighbors.indices) - points[:, :, None]
    features = run(network.enter, features + run(network.position, points))
    for block in network.blocks:
        features = attention_block(block, features, offsets, neighbors)
    pooled = features.clamp_min(1e-6).pow(network.power).mean(1).pow(1 / network.power)
    return gram_schmidt(*(run(network.head, pooled).view(-1, 2, 3) + torch.eye(2, 3).to(points)).unbind(1))


def orientation(network: Choir, points: Tensor) -> Tensor:
    """With the paper's invariant residual."""
    vectors = moment_vectors(points) if network.moments else points[..., None]
    neighbors = graph(points, network.neighbors, *network.graph_options)
    features = run(network.encoder, edge_conv(network.edges, vectors, neighbors, network.graph_options[0]))
    global_feature = features.mean(1)
    hypothesis = gram_schmidt(*run(network.hypothesizer, global_feature).unbind(-1))
    invariants = invariant(network.invariant, features, global_feature)
    neighbors = graph(points, network.attention_neighbors, *network.graph_options)
    return point_transformer(network.predictor, points @ hypothesis.mT, invariants, neighbors) @ hypothesis


def loss_terms(network: Choir, batch: Batch) -> dict[str, Tensor]:
    poses = orientation(network, batch["points"]) @ batch["rotation"].mT
    return {"pair": (poses[:, None] - poses[batch["partners"]]).square().sum((-2, -1)).mean()}


def segment(network: PartSegmenter, points: Tensor, category: Tensor) -> Tensor:
    """With the plain trunk and no orienter, for categories that have equally many parts."""
    levels = [points]
    for stage in network.trunk.stages:
        neighbors = graph(levels[-1], network.trunk.neighbors, False, network.trunk.support)
        levels.append(run(stage, edge_features(levels[-1], neighbors.indices)).amax(2))
    features = torch.cat(levels[1:], -1)
    summary = run(network.summary, features).amax(1, keepdim=True).expand(-1, points.shape[1], -1)
    context = run(network.from_summary, summary) + network.category(category)[:, None]
    hidden = run(network.from_point[1:], run(network.from_point[0], features) + context)
    return run(network.head, hidden).unflatten(-1, (len(network.names), -1))[torch.arange(len(points)), :, category]
