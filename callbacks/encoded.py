"""Shapes that are encoded once, and then matched in many pairs."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from vncore.ops.threads import infer_in_threads
from vncore.protocols import Code, Correspondence, select_shapes

_CPU_SHAPES, _GPU_SHAPES = 2, 64
_CPU_PAIRS, _GPU_PAIRS = 4, 64
_MOST_TARGETS = 384


class EncodedShapes:
    """The codes of those clouds of `points` `(n, N, 3)` that appear in `pairs` `(P, 2)`, which lie on the CPU."""

    def __init__(self, network: Any, points: Tensor, pairs: Tensor) -> None:
        self.network, self.device = network, points.device
        self.shares_source = hasattr(network.correspond, "shares_source")
        # In order of appearance, so that most runs of pairs take a slice of the codes, which copies nothing.
        rows = list(dict.fromkeys(pairs.T.flatten().tolist()))
        self.places = {row: place for place, row in enumerate(rows)}
        self.code = self._encode(points[rows])

    def correspond(self, sources: Tensor, targets: Tensor) -> Correspondence:
        if self.shares_source and (sources == sources[0]).all():
            sources = sources[:1]
        return self.network.correspond(self._select(sources), self._select(targets))

    def chunks(self, pairs: Tensor) -> Sequence[Tensor]:
        """The rows of `pairs`, in the groups in which they are matched soonest."""
        count = len(self.places)
        if len(pairs) < count * (count - 1) or not self.shares_source:
            return torch.arange(len(pairs)).split(_CPU_PAIRS if self.device.type == "cpu" else _GPU_PAIRS)
        sources, targets = torch.tensor([self.places[row] for row in pairs.flatten().tolist()]).view(-1, 2).T
        # A source's targets lie in one run before it and one after it.
        order = (sources * count + targets).argsort()
        runs = order.split(
            (2 * sources + (targets > sources))[order].unique_consecutive(return_counts=True)[1].tolist()
        )
        return [part for run in runs for part in run.split(_MOST_TARGETS)]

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
