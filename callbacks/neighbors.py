"""Counts the neighbours that rounding changes when a cloud is turned: table 5 of the CHOIR paper."""

from typing import Any, ClassVar

import torch
from torch import Tensor

from vncore.errors import require_positive
from vncore.neighbors import nearest_neighbors
from vncore.protocols import Orienter
from vncore.rotations import random_rotations
from vncore.training.scoring import Measure

from .corruption import shape_generator
from .metrics import Means, wrong_edges
from .scorer import Category, Scorer, Scores

_TYPES = {"wrong_edges_float32": torch.float32, "wrong_edges_float64": torch.float64}
_CLOUDS_AT_ONCE = 8


class NeighborScorer(Scorer):
    """How many edges of a turned cloud's neighbour graph are missing from the graph of the cloud as it was given.

    It needs no network. Give it shapes as they are stored (`data.rotate_test: false`), whose distances often tie.

    Args:
        num_points: Points of each shape.
        neighbors: k, a point's neighbours.
    """

    protocol = Orienter
    measures: ClassVar = dict.fromkeys(_TYPES, Measure(higher_is_better=False))

    def __init__(self, num_points: int = 1024, neighbors: int = 20) -> None:
        super().__init__()
        require_positive(num_points=num_points, neighbors=neighbors)
        self.num_points, self.neighbors = num_points, neighbors

    def score(self, network: Any, category: Category) -> Scores:
        clouds, seeds = category.shapes["points"][:, : self.num_points], category.shapes["shape_seed"]
        means = Means(*_TYPES).to(clouds.device)
        for rows in category.share(torch.arange(len(clouds)), _CLOUDS_AT_ONCE, "Neighbours"):
            turns = torch.cat([random_rotations(1, shape_generator(seed), torch.float64) for seed in seeds[rows]])
            counts = {name: self._wrong_edges(clouds[rows].to(dtype), turns) for name, dtype in _TYPES.items()}
            means.update(**counts)
            category.record_shapes(rows, **counts)
        return means.compute()

    def _wrong_edges(self, points: Tensor, turns: Tensor) -> Tensor:
        given, turned = (
            nearest_neighbors(cloud, cloud, self.neighbors).indices for cloud in (points, points @ turns.to(points))
        )
        return wrong_edges(turned, given)
