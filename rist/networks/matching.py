"""Matching by nearest neighbours."""

from torch import Tensor

from vncore.neighbors import nearest_neighbors
from vncore.protocols import Correspondence

_TOLERANCE = 0.1
"""Standard deviation, in radii of the shape, of the Gaussian that turns a match's distance into its confidence."""


def nearest_correspondence(target: Tensor, source: Tensor) -> Correspondence:
    """Each row of `target` `(B, M, D)` takes the nearest row of its `source`, or of the only one.

    Confidence is 0.6 at a distance of 0.1.
    """
    found = nearest_neighbors(target.reshape(len(source), -1, target.shape[2]), source, 1)
    indices, squared_distances = (values.view(target.shape[:2]) for values in found)
    return Correspondence(indices, (squared_distances / (-2 * _TOLERANCE**2)).exp())
