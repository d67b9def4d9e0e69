"""Vector Neuron layers (Deng et al. 2021) on features `(..., 3, C)`. Turning the vectors turns the output."""

import torch
from torch import Tensor, nn

from vncore.ops import loops
from vncore.ops.activation import activate_edges
from vncore.ops.activation.edges import EPSILON, NEGATIVE_SLOPE, Edges, SingleEdges
from vncore.ops.batch_norm import BatchNorm
from vncore.ops.linear import Linear, linear, small_products
from vncore.precision import full_precision

_LOOP_SIZE = 1 << 15
"""From this many numbers on, a loop repays its extra calls."""


def dot(first: Tensor, second: Tensor) -> Tensor:
    """Channel by channel, `(..., 1, C)`."""
    return (first * second).sum(-2, keepdim=True)


def length(vectors: Tensor) -> Tensor:
    """`(..., 1, C)`, kept above 0 so that its gradient is finite."""
    return (dot(vectors, vectors) + EPSILON).sqrt()


def vector_relu(vectors: Tensor, directions: Tensor) -> Tensor:
    """Shrink the part of each vector that points against its direction."""
    against = dot(vectors, directions).clamp_max(0) / (dot(directions, directions) + EPSILON)
    return torch.addcmul(vectors, against, directions, value=NEGATIVE_SLOPE - 1)


def mean_pool(features: Tensor) -> Tensor:
    """`(..., N, 3, C)` to `(..., 3, C)`."""
    return features.mean(-3)


def _suits_loop(values: Tensor) -> bool:
    return not torch.compiler.is_compiling() and values.numel() >= _LOOP_SIZE and loops.usable(values)


class VNLinear(Linear):
    """Mixes channels, with no bias. Stays out of autocast: in bfloat16 these networks collapse."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(in_channels, out_channels, bias=False)

    @full_precision
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input)


class VNBatchNorm(nn.Module):
    """Batch-normalises the vectors' lengths, and keeps their lines."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.lengths = BatchNorm(channels)

    def forward(self, vectors: Tensor) -> Tensor:
        lengths = length(vectors)
        return vectors * (self.lengths(lengths) / lengths)


class VNBlock(nn.Module):
    """Linear layer, batch norm, and the nonlinearity along directions learned from the same input."""

    def __init__(self, in_channels: int, out_channels: int, batch_norm: bool = True) -> None:
        super().__init__()
        self.linear = VNLinear(in_channels, 2 * out_channels)
        self.norm = VNBatchNorm(out_channels) if batch_norm else None

    def forward(self, features: Tensor) -> Tensor:
        return self.activate(self.linear(features))

    @full_precision
    def activate(self, products: Tensor) -> Tensor:
        """Finish the block from its linear layer's output."""
        if _suits_loop(products):
            return self.activate_edges(SingleEdges(products.flatten(0, -3))).view(*products.shape[:-1], -1)
        vectors, directions = products.chunk(2, dim=-1)
        return vector_relu(self.norm(vectors) if self.norm else vectors, directions)

    def activate_edges(self, edges: Edges) -> Tensor:
        """Finish the block on each edge, and take each point's weighted mean: `(R, 3, C)`."""
        return activate_edges(edges, self.norm.lengths if self.norm else None)


class VNChain(nn.Sequential):
    """`VNBlock`s and `VNLinear`s in turn. They are meant to be narrow: for inference a CPU runs them as one loop."""

    @full_precision
    def forward(self, input: Tensor) -> Tensor:
        if torch.is_grad_enabled() or not _suits_loop(input) or any(part.training for part in self.modules()):
            return super().forward(input)
        from vncore.ops.loops.chain import Block, Mixing, through

        layers = [
            Block(layer.linear.weight, layer.norm.lengths.running_affine() if layer.norm else None)
            if isinstance(layer, VNBlock)
            else Mixing(layer.get_parameter("weight"))
            for layer in self
        ]
        return through(input.flatten(0, -3), layers).view(*input.shape[:-1], -1)


class VNInvariant(nn.Module):
    """Invariant features: each point's [feature, global feature] on a frame learned from them, then a linear layer.

    Takes `(B, N, 3, C)` and `(B, 3, G)`, and gives `(B, N, out_features)`.
    """

    def __init__(self, channels: int, global_channels: int, out_features: int, batch_norm: bool = True) -> None:
        super().__init__()
        joined = channels + global_channels
        self.widths = [channels, global_channels]
        self.first = VNBlock(joined, joined // 2, batch_norm)
        self.frame = nn.Sequential(
            VNBlock(joined // 2, max(joined // 4, 3), batch_norm), VNLinear(max(joined // 4, 3), 3)
        )
        self.output = Linear(3 * joined, out_features)

    @full_precision
    def forward(self, features: Tensor, global_feature: Tensor) -> Tensor:
        # The global half is the same for all points, so its products are taken once a shape.
        own_weight, global_weight = self.first.linear.weight.split(self.widths, dim=1)
        products = linear(features, own_weight) + linear(global_feature, global_weight)[:, None]
        frame = self.frame(self.first.activate(products))
        own_weight, global_weight = self.output.weight.unflatten(1, (3, -1)).split(self.widths, dim=2)
        own = linear(small_products(frame.mT, features).flatten(-2), own_weight.flatten(1), self.output.bias)
        shared = linear(global_feature, global_weight.flatten(0, 1)).unflatten(-1, (-1, 3)).mT.flatten(1, 2)
        return torch.baddbmm(own, frame.flatten(-2), shared)
