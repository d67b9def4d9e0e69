"""Which clouds are fragments, and where their mirror images fill in what they lack."""

from torch import Tensor

from choir.networks.general import WHOLE
from choir.networks.pose_search import MIRROR
from vncore.clouds import mean_and_spread
from vncore.neighbors import nearest_neighbors
from vncore.ops.constants import constant

_GAP = 0.07
"""In RMS radii. A mirror image that lies nearer to the cloud adds nothing, and would confuse left and right."""


def are_fragments(clouds: Tensor) -> Tensor:
    """`(B,)`, for clouds that are centred and scaled as their whole objects would be."""
    center, spread = mean_and_spread(clouds)
    return center.norm(dim=-1) / spread + spread.log().abs() > WHOLE


def mirrored(poses: Tensor) -> Tensor:
    """Poses `(B, 3, 3)` that also swap left and right."""
    return poses * constant(MIRROR, poses)[:, None]


def opposite_rows(clouds: Tensor, poses: Tensor) -> Tensor:
    """`(B, N)`: the row at each point's mirror image; -1 where that lies in a gap."""
    rows, gaps = nearest_neighbors(clouds @ mirrored(poses).mT, clouds @ poses.mT, 1)
    return rows.masked_fill(gaps > _GAP**2, -1)[..., 0]
