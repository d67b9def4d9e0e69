"""Shapes that are encoded once, and then matched in many pairs."""

from typing import Any

import torch
from torch import Tensor

from vncore.ops.threads import infer_in_threads
from vncore.protocols import Code, Correspondence, select_shapes

_CPU_SHAPES, _GPU_SHAPES = 2, 64


class EncodedShapes:
    """The codes of those clouds of `points` `(n, N, 3)` that appear in `pairs` `(P, 2)`, which lie on the CPU."""

    def __init__(self, network: Any, points: Tensor, pairs: Tensor) -> None:
        self.network, self.device = network, points.device
        # In order of appearance, so that most runs of pairs take a slice of the codes, which copies nothing.
        rows = list(dict.fromkeys(pairs.T.flatten().tolist()))
        self.places = {row: place for place, row in enumerate(rows)}
        self.code = self._encode(points[rows])

    def correspond(self, sources: Tensor, targets: Tensor) -> Correspondence:
        return self.network.correspond(self._select(sources), self._select(targets))

    def _encode(self, points: Tensor) -> Code:
        """Codes are large, so they are written into place and not joined afterwards."""
        step = _CPU_SHAPES if points.is_cpu else _GPU_SHAPES
        code: Code = {}
        for number, part in enumerate(infer_in_threads(self.network.encode, points.split(step), self.device)):
            for name, values in part.items():
                if name not in code:
                    code[name] = values.new_empty(len(points), *values.shape[1:])
                code[name][number * step : (number + 1) * step] = values
        return code

    def _select(self, rows: Tensor) -> Code:
        places = [self.places[row] for row in rows.tolist()]
        start, stop = places[0], places[0] + len(places)
        if places == list(range(start, stop)):
            return select_shapes(self.code, slice(start, stop))
        return select_shapes(self.code, torch.tensor(places, device=self.device))
