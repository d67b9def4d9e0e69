"""A cloud as a coarse grid of local moments, which changes smoothly with the points and not at all with their order."""

import itertools
from collections.abc import Callable

import torch
from torch import Tensor

from vncore.moments import mean_and_covariance, monomials, turning_matrix
from vncore.precision import full_precision

SCALARS = 3
CHANNELS = SCALARS + 9
_SPARSE_MASS = 2e-3
"""The share of the cloud at which a node's features count half. Fading keeps them continuous as a cell fills."""
_THINNEST = 2e-5
"""In squared cells: the variance of a sheet that counts as having no thickness."""
_LEAST_AREA = 1e-4
"""In cells to the fourth power. It keeps the thickness of a line or a point at 0."""
_SQUEEZE, _OVERSHOOT = 2, 1.15
"""x lies at `_OVERSHOOT tanh(x / _SQUEEZE)` of the half grid, so the crowded middle gets finer cells."""
_RIM = 0.9999
_MASS_GAIN, _THICKNESS_GAIN, _LOG_THICKNESS_GAIN, _OFFSET_GAIN, _COVARIANCE_GAIN = 100, 6, 0.3, 3, 8
"""Each brings its feature to about 1 on an ordinary shape. Trained weights depend on them."""


def _node_positions(size: int, like: Tensor) -> Tensor:
    steps = torch.arange(size, device=like.device, dtype=like.dtype) - (size - 1) / 2
    return torch.cartesian_prod(steps, steps, steps)


def _node_sums(points: Tensor, size: int, values: Callable[[Tensor], Tensor]) -> Tensor:
    """`(C, B, size^3)`: the `values` `(C, B N)` of grid positions, shared trilinearly among their cells' corners."""
    batch, count, _ = points.shape
    half = (size - 1) / 2
    coordinates = points.flatten(0, 1).T.contiguous()
    positions = (_OVERSHOOT * torch.tanh(coordinates / _SQUEEZE)).clamp(-_RIM, _RIM) * half
    corner = (positions + half).floor()
    within = positions + half - corner
    first_node = torch.arange(batch * count, device=points.device) // count * size**3
    nodes = first_node + ((corner[0] * size + corner[1]) * size + corner[2]).long()
    moments, shares = values(positions) / count, (1 - within, within)
    sums = points.new_zeros(len(moments), batch * size**3)
    for x, y, z in itertools.product((0, 1), repeat=3):
        weights = shares[x][0] * shares[y][1] * shares[z][2]
        sums.scatter_add_(1, (nodes + (x * size + y) * size + z).expand_as(moments), moments * weights)
    return sums.unflatten(1, (batch, -1))


def _least_variance(covariance: Tensor) -> Tensor:
    """The determinant over the sum of the principal minors, which is near the least eigenvalue, and smooth."""
    xx, yy, zz, xy, xz, yz = covariance
    determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    minors = xx * yy + xx * zz + yy * zz - xy * xy - xz * xz - yz * yz
    return determinant.clamp_min(0) / (minors.clamp_min(0) + _LEAST_AREA) + _THINNEST


@full_precision
def moment_grid(points: Tensor, size: int) -> Tensor:
    """`(B, size^3, 12)` for clouds of unit spread: each node's mass, thickness (twice), mean offset and covariance.

    Thickness is what tells a laptop's screen from its base, far below the size of a cell.
    """
    sums = _node_sums(points, size, lambda positions: monomials(positions, 0))
    mass = sums[:1]
    mean, covariance = mean_and_covariance(sums, 0)
    offset = mean - _node_positions(size, points).T[:, None]
    variance = _least_variance(covariance)[None]
    details = [
        _THICKNESS_GAIN * variance.sqrt(),
        _LOG_THICKNESS_GAIN * (variance / _THINNEST).log(),
        _OFFSET_GAIN * offset,
        _COVARIANCE_GAIN * covariance,
    ]
    filled = mass / (mass + _SPARSE_MASS)
    features = torch.cat([torch.log1p(_MASS_GAIN * mass), torch.cat(details) * filled])
    return features.permute(1, 2, 0).contiguous()


@full_precision
def mass_grid(points: Tensor, size: int) -> Tensor:
    """`(B, size^3)`: each node's share of a cloud of unit spread."""
    return _node_sums(points, size, lambda positions: torch.ones_like(positions[:1]))[0]


def turned_nodes(turns: Tensor, size: int) -> Tensor:
    """`(H, size^3)`: the node that each of the cube rotations `(H, 3, 3)` brings to each place."""
    x, y, z = (_node_positions(size, turns) @ turns + (size - 1) / 2).round().long().unbind(-1)
    return (x * size + y) * size + z


@full_precision
def turned_grids(grids: Tensor, turns: Tensor, size: int) -> Tensor:
    """`(B, H, size^3, 12)`: the grids of `points @ turn.mT` for cube rotations `(H, 3, 3)`, with no second pass."""
    mixing = torch.eye(CHANNELS, dtype=grids.dtype, device=grids.device).repeat(len(turns), 1, 1)
    mixing[:, SCALARS:, SCALARS:] = turning_matrix(turns)
    return grids[:, turned_nodes(turns, size)] @ mixing
