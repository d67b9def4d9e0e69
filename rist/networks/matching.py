"""Matching by nearest neighbours."""

from torch import Tensor

from vncore.neighbors import nearest_neighbors
from vncore.protocols import Correspondence

_TOLERANCE = 0.1
"""Standard deviation, in radii of the shape, of the Gaussian that turns a match's distance into its confidence."""


def nearest_correspondence(target: Tensor, source: Tensor) -> Correspondence:
    """Each row of `target` `(B, M, D)` takes the nearest row of `source`. Confidence is 0.6 at a distance of 0.1."""
    indices, squared_distances = nearest_neighbors(target, source, 1)
    return Correspondence(indices[..., 0], (squared_distances[..., 0] / (-2 * _TOLERANCE**2)).exp())
