"""Turn shapes upright from Python."""

from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import torch
from numpy.typing import ArrayLike

from choir.floors import FloorRemover, Standing, is_shipped
from choir.networks.loading import load_orienter
from choir.networks.recognition import recognize
from vncore.errors import InputError
from vncore.inference.prepare import Prepared, prepare
from vncore.inference.runner import Array, NetworkRunner, ShapeLike, as_array, as_shape, check_finite, like
from vncore.protocols import Orienter, Recognition
from vncore.rotations import nearest_rotation

UP_FRAMES = {
    "x": np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]]),
    "y": np.eye(3),
    "z": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
}
"""From the networks' frame, +x forward and +y up, to each up axis. With x up, forward is +z; otherwise +x."""
DOUBTFUL = 0.7
"""A pose with less confidence is worth a person's look."""
_HINT_OF_FLOOR = 0.05
"""Below this chance no floor is looked for, which saves a third of the time on most shapes."""


class Pose(NamedTuple):
    """`canonical = (points - center) @ rotation.T`, in the shape's own units."""

    rotation: Array
    """`(3, 3)`, with determinant +1."""
    center: Array
    """`(3,)`."""
    confidence: float
    """The chance that `rotation` is right, or a symmetric twin of the right one."""
    rotations: Array
    """`(K, 3, 3)`: `rotation`, then the runners-up."""
    probabilities: Array
    """`(K,)`, one for each of `rotations`."""
    kind: str | None = None
    """Such as "chair"; None where the model does not know the object."""

    @property
    def doubtful(self) -> bool:
        return self.confidence < DOUBTFUL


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

    def __init__(self, orienter: Orienter, device: str | torch.device | None = None, shipped: bool = False) -> None:
        """A `shipped` orienter that cannot tell a floor itself has the general model do that."""
        super().__init__(orienter, device)
        self.orienter = orienter
        self._floors = FloorRemover(orienter, self.device, shipped)

    def orient(
        self, points: ShapeLike | Prepared, up: str = "y", gravity: ArrayLike | None = None, floor: bool = True
    ) -> Pose:
        """The pose of `(N, 3)` points, or of the cloud or mesh in a file. A tensor in gives tensors out.

        `gravity` is the known down direction, in the shape's own coordinates, and then only the heading is chosen.
        With `floor`, a floor or table top under the object is left out, and says which way is up.
        """
        return self.examine(points, up, gravity, floor)[1]

    def examine(
        self, points: ShapeLike | Prepared, up: str = "y", gravity: ArrayLike | None = None, floor: bool = True
    ) -> tuple[Prepared, Pose]:
        """`orient`, with the cloud that the network saw. That is a `Standing` if a floor was left out."""
        if up not in UP_FRAMES:
            raise InputError(f"up must be one of {', '.join(UP_FRAMES)}, not {up!r}")
        skyward = _against(gravity)
        prepared = points if isinstance(points, Prepared) else prepare(as_shape(points, "the cloud"))
        found = self._recognize(prepared, skyward)
        if floor and (found.floor is None or found.floor > _HINT_OF_FLOOR):
            prepared = self._floors.without_floor(prepared, skyward)
            if isinstance(prepared, Standing):
                found = self._recognize(prepared, prepared.up if skyward is None else skyward)
        rotations, probabilities, confidence = (
            check_finite(as_array(values[0].cpu().double()), prepared)
            for values in (*found.orientation, found.confidence)
        )
        # Float32 matrices are orthogonal to seven digits only, too few for survey coordinates.
        rotations = like(points, UP_FRAMES[up] @ nearest_rotation(torch.from_numpy(rotations)).numpy())
        center = like(points, prepared.center)
        probabilities = like(points, probabilities)
        return prepared, Pose(rotations[0], center, float(confidence), rotations, probabilities, found.kinds[0])

    def _recognize(self, prepared: Prepared, skyward: np.ndarray | None) -> Recognition:
        with self._inference():
            cloud = self._batch(prepared)
            return recognize(self.orienter, cloud, None if skyward is None else cloud.new_tensor(skyward[None]))


def _against(gravity: ArrayLike | None) -> np.ndarray | None:
    if gravity is None:
        return None
    down = as_array(gravity)
    if down.shape != (3,) or down.dtype.kind not in "fiu" or not np.isfinite(down).all() or not down.any():
        raise InputError(f"gravity must be three finite numbers, not all 0, such as (0, 0, -9.8); got {down.tolist()}")
    down = down.astype(np.float64) / np.abs(down).max()
    return -down / np.linalg.norm(down)


def load(name_or_path: str | Path | None = None, device: str | torch.device = "cpu") -> OrientModel:
    """A shipped model by name, such as "chair", or a checkpoint. With neither, the model for any object."""
    return OrientModel(cast(Orienter, load_orienter(name_or_path)), device, is_shipped(name_or_path))
