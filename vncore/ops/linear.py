"""The matrix products that every network uses, and linear systems."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# On AMD processors oneDNN's float32 products run at up to twice the speed of MKL's, given a large input.
_ONEDNN_WORK = 1 << 22
_ONEDNN_ROWS = 32
_BATCHED_UNKNOWNS = 64
"""Once `torch.set_num_threads` has been called, MKL can hang on a batch of systems of about 150 unknowns or more."""
HAS_AVX, HAS_AVX512 = map(torch.backends.cpu.get_cpu_capability().startswith, ("AVX", "AVX512"))
_IS_INTEL = "Intel" in torch.cpu.get_capabilities().get("cpu_name", "")


def _suits_onednn(rows: Tensor, weight: Tensor) -> bool:
    # Without AVX-512, its gradients take twice as long as MKL's.
    needs_gradients = torch.is_grad_enabled() and (rows.requires_grad or weight.requires_grad)
    return (
        rows.is_cpu
        and not _IS_INTEL
        and rows.dtype == torch.float32
        and rows.numel() * len(weight) >= _ONEDNN_WORK
        and rows.numel() >= _ONEDNN_ROWS * rows.shape[-1]
        and (HAS_AVX512 if needs_gradients else HAS_AVX)
        and not torch.is_autocast_enabled("cpu")
        and not torch.compiler.is_compiling()
    )


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, by the faster route on the CPU."""
    if not _suits_onednn(rows, weight):
        return F.linear(rows, weight, bias)
    # A dilated 1 x 1 convolution is the public way to oneDNN, at any thread count, with gradients.
    # torch keeps a single small image from it, so an even number of rows is given as two.
    images = rows.reshape(2 - rows.shape[:-1].numel() % 2, -1, 1, rows.shape[-1]).permute(0, 3, 1, 2)
    products = F.conv2d(images, weight[..., None, None], bias, dilation=2)
    return products.permute(0, 2, 3, 1).reshape(*rows.shape[:-1], -1)


def batched_linear(rows: Tensor, weights: Tensor, biases: Tensor | None = None) -> Tensor:
    """`(B, N, O)` from `(B, N, I)`, with a weight `(B, O, I)` and a bias `(B, O)` for each of the B."""
    if len(rows) and _suits_onednn(rows[0], weights[0]):
        each = zip(rows, weights, [None] * len(rows) if biases is None else biases, strict=True)
        products = [linear(*arguments) for arguments in each]
        return torch.stack(products) if len(products) > 1 else products[0][None]
    return rows @ weights.mT if biases is None else biases[:, None].baddbmm(rows, weights.mT)


def small_products(first: Tensor, second: Tensor) -> Tensor:
    """`first @ second` for a tiny matrix at each point. Written out, the compiler fuses it with what surrounds it."""
    return (first[..., None] * second[..., None, :, :]).sum(-2) if torch.compiler.is_compiling() else first @ second


def solve(matrices: Tensor, values: Tensor) -> Tensor:
    """`(B, N, C)`, from regular matrices `(B, N, N)` and `values` `(B, N, C)`. A GPU is not waited for."""
    if matrices.is_cpu and len(matrices) > 1 and matrices.shape[-1] > _BATCHED_UNKNOWNS:
        return torch.cat([solve(*system) for system in zip(matrices.split(1), values.split(1), strict=True)])
    return torch.linalg.solve_ex(matrices, values).result


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)
