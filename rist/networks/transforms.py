"""The local shape transform, kept as a vector a point and a matrix a shape."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vncore.layers import VNLinear
from vncore.ops.linear import Linear, linear
from vncore.precision import full_precision

_SHORTEST_AXIS = 1e-6
"""A shorter vector is not scaled up to unit length, since its gradient would explode."""


class LocalShapeTransform(nn.Module):
    """The MLP from a point's invariant features, after their first linear layer, to its C' x C transform.

    With `uv`, the last hidden vector is squeezed to a point on the unit sphere: the UV ablation of figure 7.
    """

    def __init__(self, hidden: int, channels: int, descriptor_channels: int, layer_norm: bool, uv: bool) -> None:
        super().__init__()
        norm = nn.LayerNorm if layer_norm else nn.Identity
        self.mlp = nn.Sequential(norm(hidden), nn.ReLU(), Linear(hidden, hidden), norm(hidden), nn.ReLU())
        self.sphere = Linear(hidden, 3) if uv else None
        width = 3 if uv else hidden
        # The last layer's weight, with its bias as a last row, laid out for the product with Z.
        self.weight = nn.Parameter(torch.empty(width + 1, descriptor_channels, channels))
        bound = (width * channels) ** -0.5
        nn.init.uniform_(self.weight, -bound, bound)

    def forward(self, invariants: Tensor) -> Tensor:
        local = self.mlp(invariants)
        return F.normalize(self.sphere(local), dim=-1) if self.sphere else local

    @full_precision
    def contract(self, global_descriptor: Tensor) -> Tensor:
        """Z `(B, 3, C)` to the shape's matrix `(B, H + 1, 3 C')`."""
        products = linear(global_descriptor, self.weight.flatten(0, 1)).unflatten(-1, self.weight.shape[:2])
        return products.transpose(1, 2).flatten(2)

    def embed(self, local: Tensor) -> Tensor:
        """Vectors `(..., H + 1)` with the dot products of the transforms themselves."""
        rows = self.weight.flatten(1)
        gram = linear(rows, rows).double()
        # The rows need not be independent, so the factorisation gets a ridge of the size of their rounding.
        gram.diagonal().add_(torch.finfo(rows.dtype).eps * gram.trace())
        return linear(F.pad(local, (0, 1), value=1), torch.linalg.cholesky(gram).T.to(local.dtype))


class Frames(nn.Module):
    """Maps Z `(B, 3, C)` to `count` orthonormal frames `(B, 3, 3 count)`.

    The mean vectors of a mirror-symmetric shape lie in its mirror plane. A frame's cross product leaves that plane,
    and so lets Z tell left from right.
    """

    def __init__(self, channels: int, count: int) -> None:
        super().__init__()
        self.pairs = VNLinear(channels, 2 * count)

    def forward(self, global_descriptor: Tensor) -> Tensor:
        first, second = self.pairs(global_descriptor).chunk(2, dim=-1)
        x = F.normalize(first, dim=-2, eps=_SHORTEST_AXIS)
        z = F.normalize(torch.linalg.cross(x, second, dim=-2), dim=-2, eps=_SHORTEST_AXIS)
        return torch.cat([x, torch.linalg.cross(z, x, dim=-2), z], dim=-1)
