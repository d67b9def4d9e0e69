"""What the activation is given."""

from typing import NamedTuple

from torch import Tensor

EPSILON = 1e-6
NEGATIVE_SLOPE = 0.2


class Edges(NamedTuple):
    """A recipe for the vectors and directions `(3, 2 C)` on the k edges of each of R points.

    They are `centers[i] + others[indices[i, j]]`, or `inputs[i, j] @ weight.T`, or with k = 1 just `centers[i]`.
    """

    centers: Tensor = None  # type: ignore[assignment]
    """`(R, 3, 2 C)`."""
    others: Tensor = None  # type: ignore[assignment]
    """`(R, 3, 2 C)`."""
    inputs: Tensor = None  # type: ignore[assignment]
    """`(R, k, 3, F)`."""
    weight: Tensor = None  # type: ignore[assignment]
    """`(2 C, F)`."""
    indices: Tensor = None  # type: ignore[assignment]
    """`(R, k)`."""
    shares: Tensor = None  # type: ignore[assignment]
    """`(R, k)`: each edge's share of its point."""

    @property
    def leading(self) -> Tensor:
        """A tensor with a row for each point, on the device and of the type of the result."""
        return self.inputs if self.centers is None else self.centers

    @property
    def sizes(self) -> tuple[int, int, int]:
        """R, k and C."""
        width = len(self.weight) if self.centers is None else self.centers.shape[-1]
        return len(self.leading), 1 if self.shares is None else self.shares.shape[1], width // 2
