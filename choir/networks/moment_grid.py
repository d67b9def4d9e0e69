"""A cloud as a coarse grid of local moments, which changes smoothly with the points and not at all with their order."""

import itertools

import torch
from torch import Tensor

from vncore.moments import mean_and_covariance, monomials, turning_matrix
from vncore.precision import full_precision

SCALARS = 3
CHANNELS = SCALARS + 9
_SPARSE_MASS = 2e-3
_THINNEST = 2e-5


def _node_positions(size: int, like: Tensor) -> Tensor:
    steps = torch.arange(size, device=like.device, dtype=like.dtype) - (size - 1) / 2
    return torch.cartesian_prod(steps, steps, steps)


@full_precision
def moment_grid(points: Tensor, size: int) -> Tensor:
    """`(B, size^3, 12)` for clouds of unit spread: each node's mass, thickness (twice), mean offset and covariance.

    A point counts towards its cell's eight corners, by trilinear weights. Thickness is what tells a laptop's screen
    from its base, far below the size of a cell.
    """
    batch, count, _ = points.shape
    # The tanh gives the crowded middle finer cells, and keeps far points on the grid.
    positions = (1.15 * torch.tanh(points.flatten(0, 1).T.contiguous() / 2)).clamp(-0.9999, 0.9999) * ((size - 1) / 2)
    corner = (positions + (size - 1) / 2).floor()
    within = positions + (size - 1) / 2 - corner
    first_node = torch.arange(batch, device=points.device).repeat_interleave(count) * size**3
    nodes = first_node + ((corner[0] * size + corner[1]) * size + corner[2]).long()
    moments, shares = monomials(positions, 0) / count, (1 - within, within)
    sums = points.new_zeros(10, batch * size**3)
    for x, y, z in itertools.product((0, 1), repeat=3):
        weights = shares[x][0] * shares[y][1] * shares[z][2]
        sums.scatter_add_(1, (nodes + (x * size + y) * size + z).expand(10, -1), moments * weights)
    sums = sums.view(10, batch, -1)
    mean, covariance = mean_and_covariance(sums, 0)
    # Fading nearly empty nodes out keeps the features continuous when a point enters a cell.
    filled = sums[0] / (sums[0] + _SPARSE_MASS)
    offset = (mean - _node_positions(size, points).T[:, None]) * filled
    xx, yy, zz, xy, xz, yz = covariance
    determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    minors = xx * yy + xx * zz + yy * zz - xy * xy - xz * xz - yz * yz
    least_variance = determinant.clamp_min(0) / (minors.clamp_min(0) + 1e-4) + _THINNEST
    thickness = torch.stack([6 * least_variance.sqrt(), 0.3 * (least_variance / _THINNEST).log()]) * filled
    features = torch.cat([torch.log1p(100 * sums[:1]), thickness, 3 * offset, 8 * filled * covariance])
    return features.permute(1, 2, 0).contiguous()


@full_precision
def turned_grids(grids: Tensor, turns: Tensor, size: int) -> Tensor:
    """`(B, H, size^3, 12)`: the grids of `points @ turn.mT` for cube rotations `(H, 3, 3)`, with no second pass."""
    x, y, z = (_node_positions(size, grids) @ turns + (size - 1) / 2).round().long().unbind(-1)
    mixing = torch.eye(CHANNELS, dtype=grids.dtype, device=grids.device).repeat(len(turns), 1, 1)
    mixing[:, SCALARS:, SCALARS:] = turning_matrix(turns)
    return grids[:, (x * size + y) * size + z] @ mixing
