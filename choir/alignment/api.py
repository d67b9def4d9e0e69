"""Align a collection from Python."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from choir.alignment.collection import Alignment, align_clouds, progress_bar
from choir.api import Pose
from vncore.errors import InputError
from vncore.inference import runner
from vncore.inference.prepare import NETWORK_POINTS, Prepared, prepare
from vncore.inference.runner import PathLike, ShapeLike, as_shape
from vncore.io import Shape


def align(shapes: Iterable[ShapeLike], like: ShapeLike | None = None, progress: bool = True) -> list[Pose]:
    """One pose for shapes of one kind, with no model: a `Pose` for each array, tensor or path.

    A shape that is unlike all the others gets a confidence near 0.

    Args:
        like: A shape of the same kind, whose pose all are to take. Without one, a collection that mostly shares a
            pose keeps it, and any other gets its own axes, which need not be upright.
        progress: Show a bar if there is a terminal.

    >>> shape = np.random.default_rng(0).exponential(size=(500, 3)) * [1, 2, 3]
    >>> turned = shape @ Rotation.from_rotvec([1, 2, 3]).as_matrix()
    >>> (pose,) = align([turned], like=shape)
    >>> np.allclose((turned - pose.center) @ pose.rotation.T, shape - shape.mean(0), atol=0.01)
    True
    """
    if isinstance(shapes, PathLike | Shape) or getattr(shapes, "ndim", 3) != 3:
        raise InputError("align takes a list of shapes, each an (N, 3) array or a file's path")
    shapes = list(shapes)
    if not shapes:
        return []
    reference = None if like is None else even_cloud(prepare(as_shape(like, "`like`")))
    clouds, centers = [], []
    with progress_bar(progress) as bar:
        for number, shape in enumerate(bar.track(shapes, description="Reading")):
            prepared = prepare(as_shape(shape, f"shape {number}"))
            clouds.append(even_cloud(prepared))
            centers.append(prepared.center)
    alignment = align_to_reference(clouds, reference, progress)
    return [pose_of(alignment, row, center, shapes[row]) for row, center in enumerate(centers)]


def even_cloud(prepared: Prepared) -> np.ndarray:
    """The shape's points in random order, repeated to the one size that all clouds of a collection must have."""
    order = np.random.default_rng(0).permutation(len(prepared.points))
    return prepared.points[np.resize(order, NETWORK_POINTS)].astype(np.float32)


def align_to_reference(clouds: Sequence[np.ndarray], reference: np.ndarray | None, progress: bool) -> Alignment:
    """The alignment of `even_cloud`s, without the reference's own row."""
    if reference is None:
        return align_clouds(torch.from_numpy(np.stack(clouds)), progress=progress)
    alignment = align_clouds(torch.from_numpy(np.stack([reference, *clouds])), reference=True, progress=progress)
    return alignment.select(slice(1, None))


def pose_of(alignment: Alignment, row: int, center: np.ndarray, given: object = None) -> Pose:
    """In tensors if `given` is one."""
    # Float32 matrices are orthogonal to seven digits only, too few for survey coordinates.
    rotations = runner.like(given, Rotation.from_matrix(alignment.rotations[row].double().numpy()).as_matrix())
    probabilities = runner.like(given, alignment.probabilities[row].double().numpy())
    return Pose(rotations[0], runner.like(given, center), float(alignment.confidence[row]), rotations, probabilities)
