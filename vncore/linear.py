"""The matrix product that every network uses."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# oneDNN's float32 products run at over twice the speed of MKL's on AMD processors, and need a large input to pay off.
_ONEDNN_WORK = 1 << 22
_HAS_ONEDNN = torch.backends.cpu.get_cpu_capability().startswith("AVX")


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, by the faster route on the CPU."""
    if (
        rows.is_cpu
        and rows.dtype == torch.float32
        and rows.numel() * len(weight) >= _ONEDNN_WORK
        and _HAS_ONEDNN
        and not torch.is_autocast_enabled("cpu")
        and not torch.compiler.is_compiling()
    ):
        # A dilated 1 x 1 convolution is the public way to oneDNN, at any thread count, with gradients.
        image = rows.reshape(1, -1, 1, rows.shape[-1]).permute(0, 3, 1, 2)
        products = F.conv2d(image, weight[..., None, None], bias, dilation=2)
        return products.permute(0, 2, 3, 1).reshape(*rows.shape[:-1], -1)
    return F.linear(rows, weight, bias)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)
