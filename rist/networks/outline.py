"""Where each point of an upright cloud lies within the whole: in its box, and under its outline."""

import torch
import torch.nn.functional as F
from torch import Tensor

from vncore.neighbors import flat_rows
from vncore.ops.constants import constant

_THINNEST_BOX = 0.1
"""In RMS radii. Added to each side, so that the noise of a flat shape is not stretched into a height."""
_CELL, _CELLS = 0.125, 48
"""The width of a column in RMS radii, and how many lie along a side."""
_SHARPNESS = 24.0
"""Per RMS radius. The higher, the nearer a column's soft top is to its highest point, and the more it jumps."""
_DEEP = 0.3
"""In RMS radii: the depth past which more depth hardly counts."""
_CORNERS = ((0, 0), (0, 1), (1, 0), (1, 1))


def box_positions(positions: Tensor) -> Tensor:
    """`(B, N, 3)`, from about -1 to 1 along each side of the bounding box."""
    low, high = positions.aminmax(dim=1, keepdim=True)
    return (2 * positions - low - high) / (high - low + _THINNEST_BOX)


def depths(positions: Tensor) -> Tensor:
    """`(B, N, 6)`: how far each point lies behind the cloud's outline as seen from each side, from about 0 to 1.

    A table's top is at depth 0 from above and its legs are not, however tall they are. Points count bilinearly for
    the columns round them, so the result changes smoothly with them and ignores their order.
    """
    half = (_CELLS - 1) / 2
    heights = positions.clamp(-(half - 1) * _CELL, (half - 1) * _CELL).mT.flatten(0, 1)
    planes = heights.unflatten(0, (-1, 3))
    across = torch.stack([planes.roll(1, 1), planes.roll(2, 1)], dim=-1).flatten(0, 1) / _CELL + half
    corners = across.floor()[:, :, None] + constant(_CORNERS, positions)
    shares = (1 - (across[:, :, None] - corners).abs()).prod(-1, keepdim=True)
    columns = flat_rows((corners[..., 0] * _CELLS + corners[..., 1]).long(), _CELLS**2)

    exponents = _SHARPNESS * heights[..., None] * constant((0, 1, -1), positions)
    terms = exponents.exp()
    sums = terms.new_zeros(len(heights) * _CELLS**2, 3)
    sums.scatter_add_(0, columns.view(-1, 1).expand(-1, 3), (shares * terms[:, :, None]).view(-1, 3))
    relative = (shares * F.embedding(columns, sums)).sum(2).log() - exponents
    below_top = (relative[..., 1:] - relative[..., :1]).clamp_min(0) / _SHARPNESS
    return 1 - (below_top.unflatten(0, (-1, 3)).transpose(1, 2).flatten(2) / -_DEEP).exp()
