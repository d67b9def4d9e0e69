"""The nearest of a small cloud's points to each of very many others, cell by cell of a grid.

All queries in a cell share one short list of points that could be nearest, so the result is that of a full search.
It is written in NumPy, whose calls cost less than torch's.
"""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

_QUERIES_PER_SQUARE = 700
"""For each cell of one face of the grid. Finer cells have shorter lists, but each costs a few calls."""
_MOST_CELLS = 32
"""Along a side, so that a cell's number has 15 bits, which NumPy sorts in linear time."""
_DIAGONAL = 1.734
"""Of a cell, rounded up. A point farther from the centre than the nearest by this much is nearest to no query."""
_BLOCK = 1 << 16


def nearest_by_cells(queries: Tensor, references: Tensor) -> Tensor:
    """The row `(M,)` of finite `references` `(N, 3)` that is nearest to each of finite `queries` `(M, 3)`."""
    # Distances by matrix product lose their digits far from the origin.
    middle = references.mean(0)
    planes, references = queries.new_ones(4, len(queries)), references - middle
    torch.sub(queries.T, middle[:, None], out=planes[:3])
    order, bounds, centers, width = _sort_into_cells(planes[:3])
    distances = torch.cdist(centers, references.double())
    lists = (distances <= distances.amin(1, keepdim=True) + _DIAGONAL * width).numpy()

    rows, nearest = planes.numpy().take(order, axis=1).T, np.empty(len(queries), np.int64)
    columns = torch.cat([-2 * references.T, references.square().sum(1)[None]]).numpy()
    for (first, last), is_listed in zip(pairwise(bounds), lists, strict=True):
        listed = is_listed.nonzero()[0]
        own, step = columns.take(listed, axis=1), max(_BLOCK // len(listed), 1)
        for start in range(first, last, step):
            part = slice(start, min(start + step, last))
            nearest[order[part]] = listed[(rows[part] @ own).argmin(1)]
    return torch.from_numpy(nearest)


def _sort_into_cells(planes: Tensor) -> tuple[np.ndarray, list[int], Tensor, float]:
    """For points `(3, M)`: their order by cell, where the cells start and end in it, their centres, and their width."""
    low = planes.amin(1)
    side = min(max(round((planes.shape[1] / _QUERIES_PER_SQUARE) ** 0.5), 1), _MOST_CELLS)
    width = float((planes.amax(1) - low).max()) / side or torch.finfo(planes.dtype).tiny
    x, y, z = (planes - low[:, None]).div_(width).short().clamp_max_(side - 1)
    numbers = ((x * side + y) * side + z).numpy()
    counts = np.bincount(numbers)
    cells = counts.nonzero()[0]
    centers = low + width * torch.from_numpy(np.stack(np.unravel_index(cells, (side,) * 3), axis=1) + 0.5)
    return numbers.argsort(kind="stable"), [0, *counts[cells].cumsum().tolist()], centers, width
