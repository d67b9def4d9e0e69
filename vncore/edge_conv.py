"""Vector Neuron edge convolution, and the VN-DGCNN encoder built from it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vncore.layers import VNBlock
from vncore.neighbors import Graph, flat_rows, neighbor_graph
from vncore.ops import loops
from vncore.ops.activation import formulas
from vncore.ops.activation.edges import Edges, ProjectedEdges, SummedEdges
from vncore.ops.linear import linear
from vncore.precision import full_precision


def edge_products(features: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """Split W [x_j - x_i, x_i] into W1 x_j and (W2 - W1) x_i: two products a point, not one an edge."""
    difference_weight, center_weight = weight.chunk(2, dim=1)
    return linear(features, difference_weight), linear(features, center_weight - difference_weight)


def _cross_inputs(features: Tensor, indices: Tensor) -> Tensor:
    """[x_j - x_i, x_i, x_j x x_i] `(R, k, 3, 3 C)` from `(R, 3, C)`."""
    if not torch.compiler.is_compiling() and not features.requires_grad and loops.usable(features):
        from vncore.ops.loops.cross_inputs import cross_inputs

        return cross_inputs(features, indices)
    others = features[indices.flatten(0, 1)]
    parts = formulas.cross_inputs(features[:, None].expand_as(others).unbind(2), others.unbind(2))
    return torch.cat([torch.stack(list(planes), dim=2) for planes in parts], dim=-1)


class VNEdgeConv(nn.Module):
    """A `VNBlock` on each edge's [x_j - x_i, x_i], averaged over the neighbours: `(B, N, 3, C)` to `(B, N, 3, C')`.

    With `cross`, x_j x x_i is part of the edge too, which tells a shape from its mirror image.
    """

    def __init__(self, in_channels: int, out_channels: int, cross: bool = False, batch_norm: bool = True) -> None:
        super().__init__()
        self.cross = cross
        self.block = VNBlock((2 + cross) * in_channels, out_channels, batch_norm)

    @full_precision
    def forward(self, features: Tensor, graph: Graph) -> Tensor:
        weight, shares = self.block.linear.weight, graph.weights.flatten(0, 1).to(features.dtype)
        rows, indices = features.flatten(0, 1), flat_rows(graph.indices, features.shape[1])
        edges: Edges
        if self.cross:
            # The cross product does not split into a part for each end. This is a first layer, so its input is narrow.
            edges = ProjectedEdges(_cross_inputs(rows, indices), weight, shares)
        else:
            others, centers = edge_products(rows, weight)
            edges = SummedEdges(centers, others, indices, shares)
        return self.block.activate_edges(edges).unflatten(0, features.shape[:2])


class VNDGCNN(nn.Module):
    """Stacked edge convolutions, from vectors `(B, N, 3, in_channels)` whose first channel is the position.

    With `dynamic`, each layer searches its neighbours again among its input features. With `pyramid`, the last block
    sees every layer's output, and otherwise only the last one's.
    """

    def __init__(
        self,
        edge_channels: Sequence[int],
        out_channels: int,
        neighbors: int,
        dynamic: bool = True,
        pyramid: bool = True,
        weighted: bool = True,
        support: int | None = None,
        batch_norm: bool = True,
        in_channels: int = 1,
    ) -> None:
        super().__init__()
        self.neighbors, self.weighted, self.support = neighbors, weighted, support
        self.dynamic, self.pyramid = dynamic, pyramid
        widths = zip([in_channels, *edge_channels], edge_channels, strict=False)
        self.layers = nn.ModuleList(VNEdgeConv(*pair, i == 0, batch_norm) for i, pair in enumerate(widths))
        self.output = VNBlock(sum(edge_channels) if pyramid else edge_channels[-1], out_channels, batch_norm)

    def forward(self, features: Tensor) -> Tensor:
        graph = neighbor_graph(features[..., 0], self.neighbors, self.weighted, self.support)
        levels: list[Tensor] = []
        for layer in self.layers:
            if levels and self.dynamic:
                graph = neighbor_graph(features.flatten(-2), self.neighbors, self.weighted, self.support)
            features = layer(features, graph)
            levels.append(features)
        return self.output(torch.cat(levels, dim=-1) if self.pyramid else features)
