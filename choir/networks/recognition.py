"""One way to ask any orienter for a `Recognition`."""

from torch import Tensor

from vncore.protocols import Orienter, Recognition, Recognizer


def recognize(orienter: Orienter, points: Tensor) -> Recognition:
    """A plain orienter names nothing, and takes each cloud for a whole object."""
    if isinstance(orienter, Recognizer):
        return orienter.recognize(points)
    orientation, center = orienter.orient(points), points.mean(1)
    spread = (points - center[:, None]).square().sum(-1).mean(1).sqrt()
    return Recognition(orientation, orientation.probabilities[:, 0], [None] * len(points), center, spread)
