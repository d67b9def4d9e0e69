"""Kernel ridge regression from a sketch to the cube rotation that it lacks.

Unlike a vote of the nearest shapes, it learns which features tell a pose from its flips, however small they are: the
thickness of a laptop's base, the bottom of a mug. A rotation is encoded by two 3 x 3 matrices, itself and which axis
goes where. The second still speaks where symmetry cancels the first, as for a table's long side.
"""

import torch
from torch import Tensor

from choir.alignment.sketches import CUBE
from vncore.ops.linear import solve

CODES = torch.stack([CUBE, CUBE.abs() - 1 / 3])
"""`(2, 24, 3, 3)`. The code of a product is the product of the codes."""
RIDGE = 0.3
"""As a share of the kernel's diagonal. With more, the regression tends towards a plain vote."""
_KERNEL_WIDTH = 0.5


def kernel(likeness: Tensor) -> Tensor:
    """`(2, B, 3, 3 M)` from a likeness `(B, 24, M)`. Its blocks turn with both shapes of a pair."""
    return torch.einsum("icj,kcba->kiajb", ((likeness - 1) / _KERNEL_WIDTH).exp(), CODES).flatten(3)


def precision(likeness: Tensor, ridge: float) -> Tensor:
    """`(2, 3 M, 3 M)`: the inverse of the anchors' kernel, with its ridge."""
    matrices = kernel(likeness).flatten(1, 2).double()
    matrices = (matrices + matrices.mT) / 2
    diagonals = matrices.diagonal(dim1=1, dim2=2)
    # On a set of spheres the kernel vanishes, and only the floor is left to invert.
    diagonals += ridge * diagonals.mean(1, keepdim=True).clamp_min(0.01)
    return solve(matrices, torch.eye(matrices.shape[1]).to(matrices).expand_as(matrices)).float()


def rotation_scores(codes: Tensor) -> Tensor:
    """`(..., 24)`: how well each cube rotation agrees with estimated codes `(2, ..., 3, 3)`. An exact code gives 5."""
    return torch.einsum("k...ab,kcba->...c", codes, CODES)


class TurnRegression:
    """Fitted to anchors that are aligned, given their likeness `(M, 24, M)`."""

    def __init__(self, likeness: Tensor) -> None:
        self.columns = precision(likeness, RIDGE).unflatten(2, (-1, 3))
        self.weights = self.columns.sum(2)

    def scores(self, likeness: Tensor, own: Tensor) -> Tensor:
        """`(B, 24)`. A shape that is anchor number `own` is judged as if it had been left out; others give -1."""
        weights = self.weights[:, None].repeat(1, len(own), 1, 1)
        for shape in (own >= 0).nonzero()[:, 0].tolist():
            column, rows = self.columns[:, :, own[shape]], slice(3 * own[shape], 3 * own[shape] + 3)
            weights[:, shape] -= column @ torch.linalg.solve(column[:, rows], self.weights[:, rows])
        return rotation_scores(kernel(likeness) @ weights)
