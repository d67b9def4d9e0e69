"""Point Transformer (Zhao et al. 2021), from a cloud and its features to one rotation."""

import torch
from torch import Tensor, nn

from vncore.errors import InputError
from vncore.neighbors import Graph, gather_rows
from vncore.ops.batch_norm import BatchNorm
from vncore.ops.linear import Linear, linear, small_products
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
        spread = widen.weight.unflatten(0, (SHARED_CHANNELS, -1)).mT.diag_embed().transpose(1, 2)
        position = linear(small_products(hidden.mT, attention).flatten(-2), spread.flatten(2).flatten(0, 1), widen.bias)
        return (features + self.leave(_attend(attention, gather_rows(value, graph.indices)) + position)).relu()


def _attend(attention: Tensor, values: Tensor) -> Tensor:
    """The sum over neighbours of `values` `(B, N, k, 8 G)`, channel c weighted by `attention[..., c % G]`."""
    if values.is_cpu and not torch.compiler.is_compiling():
        # All G weights on every channel: more arithmetic, but it vectorises and makes no tensor as large as `values`.
        return (attention.mT @ values).unflatten(-1, (SHARED_CHANNELS, -1)).diagonal(dim1=-3, dim2=-1).flatten(-2)
    return (values.unflatten(-1, (SHARED_CHANNELS, -1)) * attention[..., None, :]).sum(2).flatten(-2)


class PointTransformer(nn.Module):
    """Attention blocks, generalised-mean pooling, and an MLP to the two vectors of a rotation."""

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        if width % SHARED_CHANNELS:
            raise InputError(f"width must be a multiple of {SHARED_CHANNELS}, not {width}")
        self.position = Linear(3, width, bias=False)
        self.enter = nn.Sequential(BatchNorm(width), nn.ReLU())
        self.blocks = nn.ModuleList(AttentionBlock(width) for _ in range(blocks))
        self.power = nn.Parameter(torch.tensor(3.0))
        self.head = nn.Sequential(Linear(width, width), nn.ReLU(), Linear(width, 6))

    def forward(self, points: Tensor, features: Tensor | float, graph: Graph) -> Tensor:
        offsets = gather_rows(points, graph.indices) - points[:, :, None]
        features = self.enter(self.position(points) + features)
        for block in self.blocks:
            features = block(features, offsets, graph)
        pooled = features.clamp_min(1e-6).pow(self.power).mean(1).pow(1 / self.power)
        # Start near the identity, so that the hypothesis counts from the first step.
        vectors = self.head(pooled).view(-1, 2, 3) + torch.eye(2, 3, dtype=points.dtype, device=points.device)
        return gram_schmidt(*vectors.unbind(1))
