"""The DGCNN trunk (Wang et al. 2019) and its Vector Neuron counterpart. Both give features `(B, N, F)`."""

import torch
from torch import Tensor, nn

from vncore.edge_conv import VNDGCNN, edge_products
from vncore.layers import NEGATIVE_SLOPE, VNInvariant, mean_pool
from vncore.neighbors import gather_rows, neighbor_graph
from vncore.ops.batch_norm import BatchNorm
from vncore.ops.linear import Linear


def dense(in_features: int, out_features: int) -> nn.Sequential:
    return nn.Sequential(
        Linear(in_features, out_features, bias=False), BatchNorm(out_features), nn.LeakyReLU(NEGATIVE_SLOPE)
    )


class DGCNN(nn.Module):
    """Three edge convolutions with max pooling, of two, two and one layers."""

    def __init__(self, width: int, neighbors: int, support: int | None) -> None:
        super().__init__()
        self.neighbors, self.support = neighbors, support
        self.stages = nn.ModuleList(
            nn.Sequential(*dense(2 * inputs, width), *[dense(width, width)] * deep)
            for inputs, deep in ((3, True), (width, True), (width, False))
        )

    def forward(self, points: Tensor) -> Tensor:
        levels = [points]
        for stage in self.stages:
            first, *rest = stage.children()
            graph = neighbor_graph(levels[-1], self.neighbors, weighted=False, support=self.support)
            others, centers = edge_products(levels[-1], first.get_parameter("weight"))
            edges = gather_rows(others, graph.indices) + centers[:, :, None]
            for layer in rest:
                edges = layer(edges)
            levels.append(edges.amax(2))
        return torch.cat(levels[1:], dim=-1)


class InvariantDGCNN(nn.Module):
    """VN-DGCNN with a third of the channels, made invariant."""

    def __init__(self, width: int, neighbors: int, support: int | None) -> None:
        super().__init__()
        self.encoder = VNDGCNN([max(width // 3, 1)] * 3, width, neighbors, support=support)
        self.invariant = VNInvariant(width, width, 3 * width)

    def forward(self, points: Tensor) -> Tensor:
        features = self.encoder(points[..., None])
        return self.invariant(features, mean_pool(features))
