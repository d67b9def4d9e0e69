"""What a matcher and an orienter offer. The callbacks and the Python API rely on nothing else.

Both take float clouds `(B, N, 3)` that are centred on their mean and scaled to the unit ball.
"""

from typing import NamedTuple, Protocol, runtime_checkable

from torch import Tensor

Code = dict[str, Tensor]
"""Encoded shapes. The first axis of every tensor is the shape.

Where it has them, the Python API uses `features` `(B, N, D)`, which do not change with the pose, `rotation`
`(B, 3, 3)`, which turns the shape upright, that pose's `pose_confidence` `(B,)`, and a number `(B,)` for its `kind`,
which is 0 if that is not known.
"""


def select_shapes(code: Code, shapes: Tensor | slice) -> Code:
    return {name: values[shapes] for name, values in code.items()}


class Correspondence(NamedTuple):
    """Where each of M target points lies on the source."""

    indices: Tensor
    """`(B, M)`: the corresponding source row."""
    confidence: Tensor
    """`(B, M)` in [0, 1]."""
    candidates: Tensor | None = None
    """`(B, M, K)`: source rows that vote on a label. Without them the corresponding row decides."""
    neighbors: Tensor | None = None
    """`(B, M, S)`: target rows whose votes are pooled."""
    weights: Tensor | None = None
    """`(B, M, K)`: how much each candidate's vote counts. Without them all count alike."""
    costs: Tensor | None = None
    """`(B, M)`: how unlike its source row each point is, from 0; about 0.15 within a kind, and 0.35 across kinds."""
    rotation: Tensor | None = None
    """`(B, 3, 3)`: the target was matched in the pose in which `target @ rotation.mT` lies as the source does."""
    features: Tensor | None = None
    """`(B, M, D)`, of the target. Points that are alike in them lean to one label."""
    opposites: Tensor | None = None
    """`(B, N)`: the source row at each source row's mirror image, or -1. With it, candidate N + i is row i's image."""


class Orientation(NamedTuple):
    """K likely poses of each shape, best first: `canonical = points @ rotations[:, 0].mT`."""

    rotations: Tensor
    """`(B, K, 3, 3)`."""
    probabilities: Tensor
    """`(B, K)`. A network that does not score its poses gives one pose, with probability 1."""


class Recognition(NamedTuple):
    """What an orienter makes of each shape, beyond its likely poses."""

    orientation: Orientation
    confidence: Tensor
    """`(B,)`: the chance that the first pose is right, or is a symmetric twin of the right one."""
    kinds: list[str | None]
    """What each object is; None where the network does not know."""
    center: Tensor
    """`(B, 3)`: the mean of the whole object, of which the cloud may be a fragment, in the cloud's coordinates."""
    spread: Tensor
    """`(B,)`: the whole object's RMS radius."""
    floor: Tensor | None = None
    """`(B,)`: the chance that the cloud holds a floor too, if the network can tell."""


@runtime_checkable
class Matcher(Protocol):
    def encode(self, points: Tensor) -> Code: ...

    def correspond(self, source: Code, target: Code) -> Correspondence: ...


def shares_source[Method](correspond: Method) -> Method:
    """Marks a `correspond` that also takes one source for many targets, and is then faster. A full test uses that."""
    correspond.shares_source = True  # type: ignore[attr-defined]
    return correspond


@runtime_checkable
class Orienter(Protocol):
    def orient(self, points: Tensor) -> Orientation: ...


@runtime_checkable
class Recognizer(Orienter, Protocol):
    def recognize(self, points: Tensor, up: Tensor | None = None) -> Recognition:
        """Given unit vectors `up` `(B, 3)`, every pose takes them to +y, and only the heading is chosen."""


@runtime_checkable
class Segmenter(Protocol):
    def use_categories(self, names: list[str]) -> None:
        """Say which categories the numbers given to `segment` stand for."""

    def segment(self, points: Tensor, category: Tensor) -> Tensor:
        """Part logits `(B, N, parts)`."""
