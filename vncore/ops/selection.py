"""The least values in each row of a block of distances. NumPy's `argmin` and `sort` are vectorised; torch's are not."""

import numpy as np
import torch
from torch import Tensor

CACHE_LINE = 16
"""In float32 numbers. A block whose width is a multiple of it is searched fastest."""
_SPARE_BITS = 9
"""Of a float32's 23. Distances within 2^-14 of each other may then swap, which is about their own rounding."""


def smallest(block: Tensor, k: int) -> Tensor:
    """The columns `(..., k)` of the `k` least values in each row, in order."""
    if not block.is_cpu:
        return block.topk(k, largest=False).indices
    if k == 1:
        return torch.from_numpy(block.numpy().argmin(-1, keepdims=True))
    width = block.shape[-1]
    # The depth that makes the two sorts below shortest. Under 4 it saves less than it costs.
    depth = min((CACHE_LINE, 8, 4), key=lambda depth: width // depth + k * depth)
    if width % depth or 2 * (width // depth + k * depth) > width:
        return torch.from_numpy(_first_in_order(block.numpy(), k).astype(np.int64))
    # The k least values lie in the k groups of columns whose minima are least.
    grouped = block.view(-1, depth, width // depth)
    groups = torch.from_numpy(_first_in_order(grouped.amin(1).numpy(), k).astype(np.int64))
    members = grouped.gather(2, groups[:, None].expand(-1, depth, -1))
    places = _first_in_order(members.flatten(1).numpy(), k)
    levels = places // k
    slots = torch.from_numpy((places - levels * k).astype(np.int64))
    return groups.gather(1, slots).add_(torch.from_numpy(levels), alpha=width // depth).view(*block.shape[:-1], k)


def _first_in_order(values: np.ndarray, k: int) -> np.ndarray:
    """`argsort(values)[..., :k]` for values not below 0, by a plain sort with each one's place in its last bits."""
    place_bits = (values.shape[-1] - 1).bit_length()
    if place_bits > _SPARE_BITS:
        values = values.astype(np.float64, copy=False)
    place_mask = (1 << place_bits) - 1
    keys = values.view(f"i{values.itemsize}") & ~place_mask
    keys |= np.arange(values.shape[-1], dtype=keys.dtype)
    keys.sort()
    return keys[..., :k] & place_mask
