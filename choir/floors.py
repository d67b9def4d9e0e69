"""Leave a floor out of a shape's cloud. Geometry proposes planes, and a network says whether one is a floor."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor

from choir.networks.loading import load_orienter
from vncore.errors import InputError
from vncore.inference.floor import supporting_planes
from vncore.inference.prepare import Prepared, prepare
from vncore.inference.runner import NetworkRunner
from vncore.io import Shape
from vncore.store.checkpoints import shipped_models

_CERTAIN = 0.8
"""Cutting an object's own face off does more harm than leaving a floor in."""
_LEVEL = np.cos(np.radians(15))
"""A floor must lie about across a known gravity."""


@runtime_checkable
class FloorJudge(Protocol):
    def floor_chance(self, points: Tensor, up: Tensor) -> Tensor:
        """`(B,)`: the chance that each cloud is an object on a floor, which `up` `(B, 3)` points away from."""


@dataclass(frozen=True)
class Standing(Prepared):
    """The cloud of an object whose floor was left out."""

    up: np.ndarray


def is_shipped(name_or_path: str | Path | None) -> bool:
    return name_or_path is None or (isinstance(name_or_path, str) and name_or_path.lower() in shipped_models("choir"))


class FloorRemover:
    """Asks the orienter. If that is no `FloorJudge` but is `shipped`, the general model is loaded when first needed.

    A user's own orienter keeps every plane: it may have been trained on parts with a base plate.
    """

    def __init__(self, orienter: object, device: torch.device, shipped: bool) -> None:
        self._orienter, self._device, self._shipped = orienter, device, shipped

    @cached_property
    def _judge(self) -> "_Judging | None":
        borrows = self._shipped and not isinstance(self._orienter, FloorJudge)
        judge = load_orienter() if borrows else self._orienter
        return _Judging(judge, self._device) if isinstance(judge, FloorJudge) else None

    def prepare(self, shape: Shape, up: np.ndarray | None = None) -> Prepared:
        """The network's cloud of `shape`, as a `Standing` if it stood on a floor."""
        return self.without_floor(prepare(shape), up)

    def without_floor(self, prepared: Prepared, up: np.ndarray | None = None) -> Prepared:
        """The same, from the cloud of the whole shape. That is returned as it is if it holds no floor."""
        if not (self._shipped or isinstance(self._orienter, FloorJudge)):
            return prepared
        for plane in supporting_planes(prepared):
            if self._judge and (up is None or plane.up @ up > _LEVEL) and self._judge.is_floor(prepared, plane.up):
                try:
                    above = prepare(prepared.shape, plane.is_above)
                except InputError:  # What stands on it is no shape, so the plane is the object.
                    continue
                return Standing(**{field.name: getattr(above, field.name) for field in fields(Prepared)}, up=plane.up)
        return prepared


class _Judging(NetworkRunner):
    def __init__(self, judge: FloorJudge, device: torch.device) -> None:
        super().__init__(judge, device)
        self._network = judge

    def is_floor(self, prepared: Prepared, up: np.ndarray) -> bool:
        with self._inference():
            points = self._batch(prepared)
            return bool(self._network.floor_chance(points, points.new_tensor(up[None])) > _CERTAIN)
