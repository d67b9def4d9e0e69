"""What the activation is given: a recipe for the vectors and directions `(3, 2 C)` on the k edges of each of R points.

Each recipe starts with a tensor that has a row for each point, on the device and of the type of the result.
"""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

EPSILON = 1e-6
"""Added to squared lengths. Vectors much shorter than its root are left as they are, and keep a finite gradient."""
NEGATIVE_SLOPE = 0.2


class Sizes(NamedTuple):
    points: int
    neighbors: int
    channels: int


class SingleEdges(NamedTuple):
    """One edge a point, whose products are given: a block that has no neighbours. Only the loops take it."""

    centers: Tensor
    """`(R, 3, 2 C)`."""

    @property
    def sizes(self) -> Sizes:
        return Sizes(self.centers.shape[0], 1, self.centers.shape[-1] // 2)


class SummedEdges(NamedTuple):
    """The products are `centers[i] + others[indices[i, j]]`."""

    centers: Tensor
    """`(R, 3, 2 C)`."""
    others: Tensor
    """`(R, 3, 2 C)`."""
    indices: Tensor
    """`(B, N, k)`, among all R points. Each of the B clouds has edges within itself only."""
    shares: Tensor
    """`(R, k)`: each edge's share of its point."""

    @property
    def sizes(self) -> Sizes:
        return Sizes(self.centers.shape[0], self.shares.shape[1], self.centers.shape[-1] // 2)


class ProjectedEdges(NamedTuple):
    """The products are `inputs[i, j] @ weight.T`."""

    inputs: Tensor
    """`(R, k, 3, F)`."""
    weight: Tensor
    """`(2 C, F)`."""
    shares: Tensor
    """`(R, k)`: each edge's share of its point."""

    @property
    def sizes(self) -> Sizes:
        return Sizes(self.inputs.shape[0], self.shares.shape[1], self.weight.shape[0] // 2)


Edges = SingleEdges | SummedEdges | ProjectedEdges
_BY_LENGTH = {len(kind._fields): kind for kind in (SingleEdges, SummedEdges, ProjectedEdges)}


def as_edges(parts: Sequence[Tensor]) -> Edges:
    """Autograd and the compiler pass plain lists of tensors. No two recipes have equally many."""
    return _BY_LENGTH[len(parts)](*parts)


def empty_sums(edges: Edges, affine: Tensor | None) -> list[Tensor]:
    """Room `(R, 3, C)` for A, and with a batch norm for B."""
    points, _, channels = edges.sizes
    return [edges[0].new_empty(points, 3, channels) for _ in range(1 if affine is None else 2)]
