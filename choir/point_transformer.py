"""Point Transformer (Zhao et al. 2021), from a cloud and its features to one rotation."""

import torch
from torch import Tensor, nn

from vncore.batch_norm import BatchNorm
from vncore.linear import Linear, linear
from vncore.neighbors import Graph, gather_rows
from vncore.rotations import gram_schmidt

SHARED_CHANNELS = 8


class EdgeMLP(nn.Module):
    """Two layers on each edge. Batch statistics count an edge by its weight in the graph."""

    def __init__(self, in_features: int, hidden: int, out_features: int) -> None:
        super().__init__()
        self.first, self.norm, self.second = (
            Linear(in_features, hidden),
            BatchNorm(hidden),
            Linear(hidden, out_features),
        )

    def hidden(self, products: Tensor, graph: Graph) -> Tensor:
        """The second layer's input, from the first layer's output."""
        return self.norm(products, graph.weights * graph.weights.shape[-1]).relu()


class AttentionBlock(nn.Module):
    """Vector attention over each point's neighbours, in a residual block. Eight channels share a weight."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.enter = nn.Sequential(Linear(width, width, bias=False), BatchNorm(width), nn.ReLU())
        self.query_key_value = Linear(width, 3 * width)
        self.position = EdgeMLP(3, 3, width)
        self.attention = EdgeMLP(width, width // SHARED_CHANNELS, width // SHARED_CHANNELS)
        self.leave = nn.Sequential(BatchNorm(width), nn.ReLU(), Linear(width, width, bias=False), BatchNorm(width))

    def forward(self, features: Tensor, offsets: Tensor, graph: Graph) -> Tensor:
        query, key, value = self.query_key_value(self.enter(features)).chunk(3, dim=-1)
        # The position encoding is linear in its three hidden numbers, so it is never widened on the edges.
        hidden = self.position.hidden(self.position.first(offsets), graph)
        widen, narrow = self.position.second, self.attention.first
        relation = (
            gather_rows(linear(key, narrow.weight), graph.indices)
            + narrow(widen.bias - query)[:, :, None]
            + linear(hidden, narrow.weight @ widen.weight)
        )
        logits = self.attention.second(self.attention.hidden(relation, graph))
        # The graph's weights fade the farthest neighbour out of the attention too.
        attention = (logits + graph.weights.log()[..., None]).softmax(2)
        values = (gather_rows(value, graph.indices).unflatten(-1, (SHARED_CHANNELS, -1)) * attention[..., None, :]).sum(
            2
        )
        positions = hidden.mT @ attention
        position = (positions[:, :, None] * widen.weight.unflatten(0, (SHARED_CHANNELS, -1)).mT).sum(-2)
        return (features + self.leave((values + position).flatten(-2) + widen.bias)).relu()


class PointTransformer(nn.Module):
    """Attention blocks, generalised-mean pooling, and an MLP to the two vectors of a rotation."""

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        self.position = Linear(3, width, bias=False)
        self.enter = nn.Sequential(BatchNorm(width), nn.ReLU())
        self.blocks = nn.ModuleList(AttentionBlock(width) for _ in range(blocks))
        self.power = nn.Parameter(torch.tensor(3.0))
        self.head = nn.Sequential(Linear(width, width), nn.ReLU(), Linear(width, 6))

    def forward(self, points: Tensor, features: Tensor, graph: Graph) -> Tensor:
        offsets = gather_rows(points, graph.indices) - points[:, :, None]
        features = self.enter(features + self.position(points))
        for block in self.blocks:
            features = block(features, offsets, graph)
        pooled = features.clamp_min(1e-6).pow(self.power).mean(1).pow(1 / self.power)
        # Start near the identity, so that the hypothesis counts from the first step.
        vectors = self.head(pooled).view(-1, 2, 3) + torch.eye(2, 3, dtype=points.dtype, device=points.device)
        return gram_schmidt(*vectors.unbind(1))
