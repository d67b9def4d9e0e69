"""Anchor shapes that are aligned with each other, and the pose of any shape among them."""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from choir.alignment.clouds import Clouds
from choir.alignment.frames import FRAME_BONUS
from choir.alignment.regression import TurnRegression
from choir.alignment.sketches import CUBE, likeness, sketch, slopes, turned
from choir.alignment.synchronization import synchronize
from vncore.rotations import rotvec_to_matrix

_JUDGES = 96
"""The first anchors, which alone choose among a shape's base frames."""
_FRAME_TEMPERATURE, _FRAME_SWEEPS = 0.1, 3
_PEER_TEMPERATURE = 0.05
"""A shape is refined towards the anchors whose likeness to it is within about this of the best."""
_JOINT_STEPS, _JOINT_STEP_SHARE = 2, 0.5
_LONGEST_STEP = 0.25
"""Radians."""
_DAMPING = 0.05
"""Holds a pose about an axis that the shape is round about."""
_CLOSEST_PEERS = 3
_EXCLUDED = -1e4
"""A likeness that leaves a shape out of its own judgement."""


class Placement(NamedTuple):
    """Where B shapes lie among the anchors."""

    poses: Tensor
    """`(B, 24, 3, 3)`, best first."""
    scores: Tensor
    """`(B, 24)`: the regression's score of each."""
    symmetry: Tensor
    """`(B, 24)`: the shape's likeness in each pose to itself in the first."""
    fit: Tensor
    """`(B,)`: its likeness in the first pose to the closest anchors."""


class Template:
    """Made of M clouds and the poses `(M, 3, 3)` that align them. M is at least 2."""

    def __init__(self, clouds: Clouds, poses: Tensor) -> None:
        self.sketches, self.slopes = sketch(clouds, poses), slopes(clouds, poses)
        self.regression = TurnRegression(likeness(self.sketches, self.sketches))

    @classmethod
    def of_unaligned(cls, clouds: Clouds, frames: Tensor) -> Self:
        """Align clouds in any pose, given their base frames."""
        anchors = torch.arange(len(clouds))
        poses = _synchronized(clouds, _agreeing_frames(clouds, frames))
        for _ in range(_JOINT_STEPS):
            sketches = sketch(clouds, poses)
            steps = _steps_to_peers(sketches, anchors, sketches, slopes(clouds, poses))
            # A shape's peers come to meet it.
            poses = rotvec_to_matrix(_JOINT_STEP_SHARE * steps) @ poses
        return cls(clouds, _synchronized(clouds, poses))

    def place(self, clouds: Clouds, frames: Tensor, own: Tensor) -> Placement:
        """`own` `(B,)` is each shape's number among the anchors, or -1. No shape is judged by itself."""
        poses = _closest_candidates(_sketch_frames(clouds, frames), frames, own, self.sketches[:_JUDGES])
        # Refined while it is flipped, a shape would lean towards the wrong peers, and then seem to fit them.
        views, shapes = turned(sketch(clouds, poses)), torch.arange(len(clouds))
        best = self.regression.scores(views @ self.sketches.T, own).argmax(1)
        poses = self._refined(views[shapes, best], CUBE[best] @ poses, own)
        poses = self._refined(sketch(clouds, poses), poses, own)
        views = turned(sketch(clouds, poses))
        table = views @ self.sketches.T
        scores, order = self.regression.scores(table, own).sort(descending=True, stable=True)
        best = order[:, 0]
        poses = CUBE[order] @ poses[:, None]
        poses[:, 0] = self._refined(views[shapes, best], poses[:, 0], own)
        symmetry = (views @ views[shapes, best, :, None])[..., 0].gather(1, order)
        return Placement(poses, scores, symmetry, closeness(table[shapes, best], own))

    def _refined(self, sketches: Tensor, poses: Tensor, own: Tensor) -> Tensor:
        return rotvec_to_matrix(_steps_to_peers(sketches, own, self.sketches, self.slopes)) @ poses


def closeness(table: Tensor, own: Tensor) -> Tensor:
    """`(B,)`: the mean of each shape's highest likenesses `(B, M)` to other shapes."""
    return without_own(table, own).topk(min(_CLOSEST_PEERS, table.shape[1] - 1)).values.mean(1)


def without_own(table: Tensor, own: Tensor) -> Tensor:
    """A likeness `(B, ..., M)`, with that of each shape to anchor number `own` made the lowest."""
    is_own = own.view(-1, *[1] * (table.ndim - 1)) == torch.arange(table.shape[-1])
    return table.masked_fill(is_own, _EXCLUDED)


def _sketch_frames(clouds: Clouds, frames: Tensor) -> Tensor:
    return torch.stack([sketch(clouds, frame) for frame in frames.unbind(1)], dim=1)


def _closest_candidates(sketches: Tensor, frames: Tensor, own: Tensor, judges: Tensor) -> Tensor:
    """The base frame, times a cube rotation, in which each shape is most like the judges."""
    table = likeness(sketches.flatten(0, 1), judges).view(len(frames), -1, len(judges))
    best = (without_own(table, own) / _FRAME_TEMPERATURE).logsumexp(-1).argmax(1)
    return (CUBE @ frames[:, :, None]).flatten(1, 2)[torch.arange(len(frames)), best]


def _agreeing_frames(clouds: Clouds, frames: Tensor) -> Tensor:
    """One base frame of each shape, such that all differ from one common pose by cube rotations only."""
    count, kinds = frames.shape[:2]
    sketches = _sketch_frames(clouds, frames)
    judges = torch.arange(min(count, _JUDGES))
    table = likeness(sketches.flatten(0, 1), sketches[judges].flatten(0, 1)).amax(1).view(count, kinds, -1, kinds)
    table = without_own(table.mT + FRAME_BONUS[:, None, None], torch.arange(count)) / _FRAME_TEMPERATURE
    results = []
    for kind in range(kinds):
        choices = torch.full((count,), kind)
        for _ in range(_FRAME_SWEEPS):
            # In two halves, since two shapes that each took up the other's frame would never meet.
            for half in range(2):
                worth, best = table[:, :, choices[judges], judges].logsumexp(-1).max(1)
                choices[half::2] = best[half::2]
        results.append((float(worth.sum()), choices))
    return frames[torch.arange(count), max(results, key=lambda result: result[0])[1]]


def _synchronized(clouds: Clouds, poses: Tensor) -> Tensor:
    sketches = sketch(clouds, poses)
    return CUBE[synchronize(likeness(sketches, sketches))] @ poses


def _steps_to_peers(sketches: Tensor, own: Tensor, anchors: Tensor, anchor_slopes: Tensor) -> Tensor:
    """Rotation vectors `(B, 3)`: a Gauss-Newton step of each shape towards a blend of the anchors most like it."""
    weights = (without_own(sketches @ anchors.T, own) / _PEER_TEMPERATURE).softmax(1)
    blend_slopes = (weights @ anchor_slopes.flatten(1)).unflatten(1, (3, -1))
    pull = blend_slopes @ (weights @ anchors - sketches)[..., None]
    steps = torch.linalg.solve(blend_slopes @ blend_slopes.mT + _DAMPING * torch.eye(3), pull)[..., 0]
    return F.normalize(steps, dim=1) * steps.norm(dim=1, keepdim=True).clamp_max(_LONGEST_STEP)
