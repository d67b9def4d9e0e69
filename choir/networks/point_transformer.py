"""Point Transformer (Zhao et al. 2021), from a cloud and its features to one rotation.

An edge holds only 3 or 8 numbers, too few for a vector instruction. So values on edges are `(C, k, R)`: channel,
neighbour, and then the R points of all clouds.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from vncore.errors import InputError
from vncore.neighbors import Graph, flat_rows
from vncore.ops.attention import attend
from vncore.ops.batch_norm import BatchNorm
from vncore.ops.linear import Linear, linear
from vncore.rotations import gram_schmidt

SHARED_CHANNELS = 8
"""How many channels share one attention weight."""
_FIRST_POWER = 3.0
"""Of the pooling's generalised mean, which is the plain mean at 1 and nears the maximum as it grows."""
_LEAST_FEATURE = 1e-6
"""The power's gradient is infinite at 0."""


class Neighborhoods(NamedTuple):
    rows: Tensor
    """`(B, N, k)`, among the R points."""
    indices: Tensor
    """The same as `(k, R)`."""
    weights: Tensor
    """`(k, R)`, with mean 1."""
    offsets: Tensor
    """`(3, k, R)`, from each point to its neighbours."""


def _at_neighbors(values: Tensor, indices: Tensor) -> Tensor:
    """`(C, R)` to `(C, k, R)`."""
    return values.contiguous().gather(1, indices.view(1, -1).expand(len(values), -1)).view(-1, *indices.shape)


def _neighborhoods(points: Tensor, graph: Graph) -> Neighborhoods:
    rows = flat_rows(graph.indices, points.shape[1])
    indices = rows.flatten(0, 1).T.contiguous()
    weights = graph.weights.flatten(0, 1).T.contiguous() * len(indices)
    positions = points.flatten(0, 1).T.contiguous()
    return Neighborhoods(rows, indices, weights, _at_neighbors(positions, indices) - positions[:, None])


def _on_edges(weight: Tensor, values: Tensor) -> Tensor:
    return (weight @ values.flatten(1)).unflatten(1, values.shape[1:])


class EdgeMLP(nn.Module):
    """Two layers on each edge. Batch statistics count an edge by its weight in the graph."""

    def __init__(self, in_features: int, hidden: int, out_features: int) -> None:
        super().__init__()
        self.first = Linear(in_features, hidden)
        self.norm = BatchNorm(hidden)
        self.second = Linear(hidden, out_features)

    def hidden(self, products: Tensor, weights: Tensor) -> Tensor:
        """The second layer's input, from the first layer's output."""
        return self.norm.channels_first(products.flatten(1), weights.flatten()).relu_().view_as(products)


class AttentionBlock(nn.Module):
    """Vector attention over each point's neighbours, in a residual block, on features `(R, width)`."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.enter = nn.Sequential(Linear(width, width, bias=False), BatchNorm(width), nn.ReLU())
        self.query_key_value = Linear(width, 3 * width)
        self.position = EdgeMLP(3, 3, width)
        self.attention = EdgeMLP(width, width // SHARED_CHANNELS, width // SHARED_CHANNELS)
        self.leave = nn.Sequential(BatchNorm(width), nn.ReLU(), Linear(width, width, bias=False), BatchNorm(width))

    def forward(self, features: Tensor, around: Neighborhoods) -> Tensor:
        entered = self.enter(features)
        # The position encoding is linear in its three hidden numbers, so it is never widened on the edges.
        products = _on_edges(self.position.first.weight, around.offsets).add_(self.position.first.bias[:, None, None])
        hidden = self.position.hidden(products, around.weights)
        attention = self._attention(entered, hidden, around)
        mixed = self._mixed_values(entered, attention, around) + self._mixed_positions(hidden, attention)
        return (features + self.leave(mixed)).relu()

    def _attention(self, entered: Tensor, hidden: Tensor, around: Neighborhoods) -> Tensor:
        """`(G, k, R)`. The MLP's first layer narrows key - query + position, so it is folded into all three."""
        widen, narrow, last = self.position.second, self.attention.first, self.attention.second
        query_weight, key_weight, _ = self.query_key_value.weight.chunk(3)
        query_bias, key_bias, _ = self.query_key_value.bias.chunk(3)
        queries, keys = (torch.cat([narrow.weight @ query_weight, narrow.weight @ key_weight]) @ entered.T).chunk(2)
        own = narrow(key_bias - query_bias + widen.bias)[:, None] - queries
        relation = _on_edges(narrow.weight @ widen.weight, hidden) + _at_neighbors(keys, around.indices) + own[:, None]
        logits = _on_edges(last.weight, self.attention.hidden(relation, around.weights))
        # The graph's weights fade the farthest neighbour out of the attention too.
        return (logits + (last.bias[:, None, None] + around.weights.log())).softmax(1)

    def _mixed_values(self, entered: Tensor, attention: Tensor, around: Neighborhoods) -> Tensor:
        """Channel c takes the attention of group c % G."""
        values = linear(entered, self.query_key_value.weight.chunk(3)[2], self.query_key_value.bias.chunk(3)[2])
        return attend(attention, values.unflatten(1, (SHARED_CHANNELS, -1)), around.rows).flatten(1)

    def _mixed_positions(self, hidden: Tensor, attention: Tensor) -> Tensor:
        """The same sum of the position encodings, which are widened after it."""
        widen = self.position.second
        sums = torch.cat([(attention * plane).sum(1) for plane in hidden])
        # (3 G, width): each channel's weights, in the rows of its own group.
        spread = widen.weight.T.unflatten(1, (SHARED_CHANNELS, -1)).diag_embed().transpose(1, 2)
        return torch.addmm(widen.bias, sums.T, spread.flatten(2).flatten(0, 1))


class PointTransformer(nn.Module):
    """Attention blocks, generalised-mean pooling, and an MLP to the two vectors of a rotation."""

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        if width % SHARED_CHANNELS:
            raise InputError(f"width must be a multiple of {SHARED_CHANNELS}, not {width}")
        self.position = Linear(3, width, bias=False)
        self.enter = nn.Sequential(BatchNorm(width), nn.ReLU())
        self.blocks = nn.ModuleList(AttentionBlock(width) for _ in range(blocks))
        self.power = nn.Parameter(torch.tensor(_FIRST_POWER))
        self.head = nn.Sequential(Linear(width, width), nn.ReLU(), Linear(width, 6))

    def forward(self, points: Tensor, features: Tensor | float, graph: Graph) -> Tensor:
        return gram_schmidt(*self.axes(points, features, graph).unbind(1))

    def axes(self, points: Tensor, features: Tensor | float, graph: Graph) -> Tensor:
        """`(B, 2, 3)`: the rotation's first two rows, before they are made orthonormal."""
        around = _neighborhoods(points, graph)
        rows = self.enter(self.position(points) + features).flatten(0, 1)
        for block in self.blocks:
            rows = block(rows, around)
        powers = (self.power * rows.clamp_min(_LEAST_FEATURE).log()).exp()
        pooled = powers.unflatten(0, points.shape[:2]).mean(1).pow(1 / self.power)
        # Start near the identity, so that the hypothesis counts from the first step.
        return self.head(pooled).view(-1, 2, 3) + torch.eye(2, 3, dtype=points.dtype, device=points.device)
