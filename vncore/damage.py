"""What a scan does to clouds `(B, N, 3)`, for training and for tests alike. The caller draws the randomness."""

import torch.nn.functional as F
from torch import Tensor


def with_noise(points: Tensor, deviation: float | Tensor, draws: Tensor) -> Tensor:
    """Add standard normal `draws` `(B, N, 3)`, scaled to one standard deviation for all, or one a cloud `(B, 1, 1)`."""
    return points + deviation * draws


def heights_along(points: Tensor, directions: Tensor) -> Tensor:
    """`(B, N)`: how far each point lies along its cloud's direction `(B, 1, 3)`, whose length does not count."""
    return (points * F.normalize(directions, dim=-1)).sum(-1)


def lowest_share(values: Tensor, shares: Tensor, sample: int | None = None) -> Tensor:
    """Whether each of `values` `(B, N)` is among its cloud's lowest `shares` `(B, 1)`, which are below 1.

    With `sample`, the limit is estimated from that many first values, which is quicker and suits a random order.
    """
    ordered = values[:, :sample].sort().values
    return (values < ordered.gather(1, (shares * ordered.shape[1]).long())) & (shares > 0)


def cut_by_plane(points: Tensor, directions: Tensor, shares: Tensor, sample: int | None = None) -> Tensor:
    """`(B, N)`: the points that a plane across `directions` `(B, 1, 3)` cuts away, as `lowest_share` counts them."""
    return lowest_share(heights_along(points, directions), shares, sample)
