"""One way to ask any orienter for a `Recognition`."""

import torch
from torch import Tensor

from choir.networks.confidence import twin_shares
from choir.networks.pose_search import stood_up
from vncore.clouds import mean_and_spread, to_unit_spread
from vncore.protocols import Orientation, Orienter, Recognition, Recognizer

_UPRIGHT = 0.7
"""The cosine of the tilt, about 45 degrees, up to which a pose agrees with a known up."""


def recognize(orienter: Orienter, points: Tensor, up: Tensor | None = None) -> Recognition:
    """A plain orienter names nothing, and takes each cloud for a whole object."""
    if isinstance(orienter, Recognizer):
        return orienter.recognize(points, up)
    orientation = orienter.orient(points)
    if up is not None:
        orientation = _given_up(orientation, up)
    confidence = (twin_shares(to_unit_spread(points), orientation.rotations) * orientation.probabilities).sum(1)
    return Recognition(orientation, confidence.clamp_max(1), [None] * len(points), *mean_and_spread(points))


def _given_up(orientation: Orientation, up: Tensor) -> Orientation:
    """Poses that have another side up are stood up too, but lose their probability."""
    rotations, probabilities = orientation
    heights = (rotations[:, :, 1] * up[:, None]).sum(-1)
    probabilities = probabilities * (heights > _UPRIGHT)
    order = (probabilities + heights * torch.finfo(heights.dtype).eps).argsort(dim=1, descending=True, stable=True)
    rotations = stood_up(rotations.take_along_dim(order[..., None, None], dim=1), up[:, None])
    return Orientation(rotations, probabilities.gather(1, order))
