"""Local moments of a cloud. A symmetric matrix is kept as its six entries xx, yy, zz, xy, xz, yz."""

import torch
from torch import Tensor

from vncore.ops.constants import constant

_ROWS, _COLUMNS = (0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)
_ONCE_EACH = (0.5, 0.5, 0.5, 1, 1, 1)
"""Adding a product and its mirror image counts the entries of the diagonal twice."""
_LEAST_MASS = 1e-12
"""Where nothing was summed, the mean and covariance are 0."""


def outer(vectors: Tensor, dim: int = -1) -> Tensor:
    """The six entries of v v^T, along `dim`."""
    parts = vectors.unbind(dim)
    return torch.stack([parts[i] * parts[j] for i, j in zip(_ROWS, _COLUMNS, strict=True)], dim)


def monomials(points: Tensor, dim: int = -1) -> Tensor:
    """1, the point, and its outer product: ten numbers along `dim`, whose weighted sums give mean and covariance."""
    return torch.cat([torch.ones_like(points.narrow(dim, 0, 1)), points, outer(points, dim)], dim)


def mean_and_covariance(sums: Tensor, dim: int = -1) -> tuple[Tensor, Tensor]:
    """From weighted sums of `monomials`."""
    mass, first, second = sums.split([1, 3, 6], dim)
    inverse = 1 / mass.clamp_min(_LEAST_MASS)
    mean = first * inverse
    return mean, second * inverse - outer(mean, dim)


def turning_matrix(rotations: Tensor) -> Tensor:
    """`(..., 9, 9)`: [vector, symmetric matrix] `@` this is what they become in the cloud `points @ rotations.mT`."""
    rows, columns = constant((_ROWS, _COLUMNS), rotations, torch.long)
    first, second = rotations[..., rows, :], rotations[..., columns, :]
    symmetric = first[..., rows] * second[..., columns] + first[..., columns] * second[..., rows]
    matrix = rotations.new_zeros(*rotations.shape[:-2], 9, 9)
    matrix[..., :3, :3] = rotations
    matrix[..., 3:, 3:] = symmetric * constant(_ONCE_EACH, rotations)
    return matrix.mT
