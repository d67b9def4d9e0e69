"""Decoders from local shape descriptors `(..., 3, C')` to points `(..., 3, 1)`."""

from torch import Tensor, nn

from vncore.layers import VNBlock, VNChain, VNLinear
from vncore.ops.linear import Linear


class VNDecoder(VNChain):
    """The paper's decoder: C' -> C' -> C'/2 -> C'/4 -> 1."""

    def __init__(self, channels: int) -> None:
        half, quarter = max(channels // 2, 1), max(channels // 4, 1)
        blocks = VNBlock(channels, channels), VNBlock(channels, half), VNBlock(half, quarter)
        super().__init__(*blocks, VNLinear(quarter, 1))


class SkipDecoder(nn.Module):
    """One nonlinearity beside a linear skip, with no batch norm. It learns much sooner than the paper's."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.bent = VNChain(VNBlock(channels, channels, batch_norm=False), VNLinear(channels, 1))
        self.straight = VNLinear(channels, 1)

    def forward(self, descriptors: Tensor) -> Tensor:
        return self.bent(descriptors) + self.straight(descriptors)


class MLPDecoder(nn.Sequential):
    """Not equivariant: the ablation of the paper's figure 7."""

    def __init__(self, channels: int) -> None:
        width = 3 * channels
        layers = Linear(width, width), nn.ReLU(), Linear(width, width), nn.ReLU(), Linear(width, 3)
        super().__init__(nn.Flatten(-2), *layers, nn.Unflatten(-1, (3, 1)))


DECODERS = {"vn": VNDecoder, "skip": SkipDecoder, "mlp": MLPDecoder}
