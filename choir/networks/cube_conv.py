"""Convolutions that commute with the cube's 24 rotations (group convolutions, Cohen and Welling 2016).

Features are `(B, X, Y, Z, 24 F)`: F fields for each rotation g. Those of g are what a plain network would make of the
cloud `points @ cube[g].mT`, so one pass sees all 24 poses, and what is learned in one pose holds in the others.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from choir.networks.moment_grid import CHANNELS, turned_grids, turned_nodes
from vncore.ops.linear import linear
from vncore.rotations import cube_rotations

POSES = 24
_FEW_GRIDS = 3
"""For so few, a CPU's convolution spends longer on rearranging the filters than on applying them."""


def relative_poses(cube: Tensor) -> Tensor:
    """`(24, 24)`: from the view turned by `cube[h]`, the pose `cube[g]` is seen as the pose `[h, g]`."""
    return torch.einsum("gxy,hzy,cxz->hgc", cube, cube, cube).argmax(-1)


class _TurnedFilters(nn.Module):
    """Keeps each filter once, and applies it in all 24 rotations."""

    cube: Tensor

    def __init__(self, inputs: int, fields: int, kernel: int, stride: int, padding: int) -> None:
        super().__init__()
        self.kernel, self.stride, self.padding = kernel, stride, padding
        self.weight = nn.Parameter(torch.randn(fields, kernel**3 * inputs) * (kernel**3 * inputs) ** -0.5)
        self.bias = nn.Parameter(torch.zeros(fields))
        self.register_buffer("cube", cube_rotations(), persistent=False)
        self._kept: tuple[Tensor, Tensor] | None = None

    def turned(self) -> Tensor:
        """`(24, fields, kernel^3, inputs)`."""
        raise NotImplementedError

    def _filters(self) -> Tensor:
        if torch.is_grad_enabled():
            return self.turned()
        # Turning the filters takes longer than orienting one shape with them.
        weight, kept = self.weight, self._kept
        if (
            kept is None
            or (kept[0].device, kept[0].dtype) != (weight.device, weight.dtype)
            or not kept[0].equal(weight)
        ):
            kept = self._kept = weight.clone(), self.turned().contiguous()
        return kept[1]

    def forward(self, grids: Tensor) -> Tensor:
        filters, bias = self._filters().flatten(0, 1), self.bias.repeat(POSES)
        if self.kernel == 1:
            return linear(grids, filters[:, 0], bias)
        if self.kernel == grids.shape[1] and not self.padding:
            return linear(grids.flatten(1), filters.flatten(1), bias)[:, None, None, None]
        if grids.is_cpu and len(grids) <= _FEW_GRIDS:
            return F.linear(self._windows(grids), filters.flatten(1), bias)
        filters = filters.unflatten(1, (self.kernel,) * 3).movedim(-1, 1)
        return F.conv3d(grids.movedim(-1, 1), filters, bias, self.stride, self.padding).movedim(1, -1)

    def _windows(self, grids: Tensor) -> Tensor:
        """`(B, X, Y, Z, kernel^3 inputs)`: what the filters see at each place."""
        windows = F.pad(grids, (0, 0) + (self.padding,) * 6)
        for axis in 1, 2, 3:
            windows = windows.unfold(axis, self.kernel, self.stride)
        return windows.movedim(4, -1).flatten(4)


class GridLift(_TurnedFilters):
    """From a grid of moments to fields."""

    def __init__(self, fields: int, kernel: int, stride: int = 1, padding: int = 0) -> None:
        super().__init__(CHANNELS, fields, kernel, stride, padding)

    def turned(self) -> Tensor:
        return turned_grids(self.weight.unflatten(1, (-1, CHANNELS)), self.cube.mT, self.kernel).transpose(0, 1)


class CubeConv(_TurnedFilters):
    """From fields to fields. With a kernel as wide as the grid and no padding, it is a dense layer."""

    sources: Tensor

    def __init__(self, in_fields: int, fields: int, kernel: int = 1, stride: int = 1, padding: int = 0) -> None:
        super().__init__(POSES * in_fields, fields, kernel, stride, padding)
        self.in_fields = in_fields
        sources = turned_nodes(self.cube.mT, kernel)[:, :, None] * POSES + relative_poses(self.cube)[:, None]
        self.register_buffer("sources", sources.flatten(), persistent=False)

    def turned(self) -> Tensor:
        # With the fields innermost, each index moves one long row.
        rows = self.weight.unflatten(1, (-1, self.in_fields)).transpose(0, 1).flatten(1)
        turned = rows.index_select(0, self.sources).view(POSES, -1, len(self.weight), self.in_fields)
        return turned.transpose(1, 2).reshape(POSES, len(self.weight), self.kernel**3, -1)


class Residual(nn.Module):
    """Two convolutions beside a skip."""

    def __init__(self, fields: int, kernel: int = 1) -> None:
        super().__init__()
        self.norm = Normalize()
        self.first, self.second = CubeConv(fields, fields, kernel, padding=kernel // 2), CubeConv(fields, fields)

    def forward(self, grids: Tensor) -> Tensor:
        return grids + self.second(F.silu(self.first(self.norm(grids))))


class Normalize(nn.Module):
    """Over all channels, which treats the 24 poses alike."""

    def forward(self, grids: Tensor) -> Tensor:
        return F.layer_norm(grids, grids.shape[-1:])
