"""Turn shapes upright from Python."""

from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from vncore.errors import InputError
from vncore.inference.prepare import Prepared, prepare
from vncore.inference.runner import Array, NetworkRunner, ShapeLike, as_array, as_shape, check_finite, like
from vncore.protocols import Orienter

UP_FRAMES = {
    "x": np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]]),
    "y": np.eye(3),
    "z": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
}
"""From the networks' frame, +x forward and +y up, to each up axis. With x up, forward is +z; otherwise +x."""


class Pose(NamedTuple):
    """`canonical = (points - center) @ rotation.T`, in the shape's own units."""

    rotation: Array
    """`(3, 3)`, with determinant +1."""
    center: Array
    """`(3,)`."""
    confidence: float
    """The probability that the model gives to `rotation`."""
    rotations: Array
    """`(K, 3, 3)`: `rotation`, then the runners-up."""
    probabilities: Array
    """`(K,)`, one for each of `rotations`."""
    kind: str | None = None
    """Such as "chair"; None where the model does not know the object."""


class OrientModel(NetworkRunner):
    """Any `Orienter`, made to take shapes in any pose, unit and size.

    >>> from choir.networks.baselines import PrincipalAxes
    >>> points = np.random.default_rng(0).normal(size=(500, 3)) * [1, 9, 3] + 1e6
    >>> model = OrientModel(PrincipalAxes())
    >>> pose = model.orient(points)
    >>> canonical = (points - pose.center) @ pose.rotation.T
    >>> np.allclose(model.orient(canonical).rotation, np.eye(3), atol=1e-4)
    True
    """

    def __init__(self, orienter: Orienter, device: str | torch.device | None = None) -> None:
        super().__init__(orienter, device)
        self.orienter = orienter

    def orient(self, points: ShapeLike | Prepared, up: str = "y") -> Pose:
        """The pose of `(N, 3)` points, or of the cloud or mesh in a file. A tensor in gives tensors out."""
        if up not in UP_FRAMES:
            raise InputError(f"up must be one of {', '.join(UP_FRAMES)}, not {up!r}")
        prepared = points if isinstance(points, Prepared) else prepare(as_shape(points, "the cloud"))
        with self._inference():
            orientation = self.orienter.orient(self._batch(prepared))
        rotations, probabilities = (
            check_finite(as_array(values[0].cpu().double()), prepared) for values in orientation
        )
        # Float32 matrices are orthogonal to seven digits only, too few for survey coordinates.
        rotations = like(points, UP_FRAMES[up] @ Rotation.from_matrix(rotations).as_matrix())
        center = like(points, prepared.center)
        return Pose(rotations[0], center, float(probabilities[0]), rotations, like(points, probabilities))


def load(name_or_path: str | Path | None = None, device: str | torch.device = "cpu") -> OrientModel:
    """A shipped model by name, such as "chair", or a checkpoint. With neither, the model for all categories."""
    from choir.networks.loading import load_orienter

    return OrientModel(cast(Orienter, load_orienter(name_or_path)), device)
