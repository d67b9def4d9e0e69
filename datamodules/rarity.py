"""How unusual each training shape is. Data sets repeat a few common designs, while models fail on the rare ones."""

import numpy as np
import torch

from vncore.neighbors import nearest_neighbors, spread_rows

_CELLS = 8
_PEERS = 12
_MOST_REFERENCES = 4096


def rarity(points: np.ndarray) -> np.ndarray:
    """For aligned clouds `(n, N, 3)`: the distance to each one's closest peers in coarse occupancy, over its median."""
    cells = ((torch.from_numpy(points) + 1) * (_CELLS / 2)).clamp(0, _CELLS - 1).short()
    flat = ((cells[..., 0] * _CELLS + cells[..., 1]) * _CELLS + cells[..., 2]).long()
    occupancy = torch.zeros(len(flat), _CELLS**3).scatter_add_(1, flat, torch.ones(()).expand_as(flat)).sqrt()
    references = occupancy[spread_rows(len(flat), _MOST_REFERENCES, flat.device)]
    distances = nearest_neighbors(occupancy[None], references[None], _PEERS).squared_distances[0].sqrt().mean(1) + 1e-3
    # The cap keeps one broken shape from filling the batches.
    return (distances / distances.median()).clamp_max(3).double().numpy()
