"""From a network that corrects nearly right frames to the pose of a cloud that lies anyhow."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from choir.networks.frames import flat_frame
from vncore.ops.constants import constant
from vncore.rotations import gram_schmidt, principal_frame, rotvec_to_matrix

HEADINGS = 4
"""How many of the cube's rotations have one side up."""
_ROUNDS = 2
_SURE = 0.7
"""A search whose best start ends with less than this chance of being level and upright tries more starts."""
_HEAD_START = 0.05
"""For the flat frame. Where principal axes tie, rounding decides their frame, so it must not win by a hair."""
_EIGHTH_TURN = math.pi / 4
_MIRROR = (1.0, 1.0, -1.0)


class Verdict(NamedTuple):
    """What a network makes of clouds of unit spread, as they lie. Pose g is `exp(corrections[g]) @ cube[g]`."""

    log_probabilities: Tensor
    """`(B, 24)`."""
    corrections: Tensor
    """`(B, 24, 3)`."""
    level: Tensor
    """`(B, 24)`: the logit that the correction leaves the pose level."""
    center: Tensor
    """`(B, 3)`, of the whole object."""
    log_spread: Tensor
    """`(B,)`, of the whole object."""
    floor: Tensor
    """`(B,)`: the logit that the cloud holds a floor."""
    kinds: Tensor
    """`(B, 1 + K)`: logits, first for "none of the kinds"."""


def same_up(cube: Tensor) -> Tensor:
    """`(24, 24)`: 1 where two cube rotations take the same side up, and otherwise 0."""
    return (cube[:, 1] @ cube[:, 1].T).clamp_min(0)


def stood_up(poses: Tensor, up: Tensor) -> Tensor:
    """Poses `(..., 3, 3)`, tilted so that they take `up` `(..., 3)` to +y. They keep their heading."""
    up = up.expand_as(poses[..., 0, :])
    y, z, x = gram_schmidt(up, poses[..., 2, :]).unbind(-2)
    return torch.stack([x, y, z], dim=-2)


class PoseSearch:
    """Every start turns with the cloud, up to cube rotations, which the network commutes with. So the result does too.

    Args:
        judge: The network.
        cube: The cube's rotations `(24, 3, 3)`.
        clouds: `(B, N, 3)`, of unit spread, in float64: a thin sheet's moments in float32 would cost stability.
        up: Unit vectors `(B, 3)` that must come out as +y, if they are known.
    """

    def __init__(self, judge: Callable[[Tensor], Verdict], cube: Tensor, clouds: Tensor, up: Tensor | None) -> None:
        self.judge, self.cube, self.clouds, self.up = judge, cube.double(), clouds, up

    def best_frame(self) -> Tensor:
        """`(B, 3, 3)`."""
        principal = principal_frame(self.clouds)
        shapes = torch.arange(len(principal), device=principal.device)
        starts = torch.stack([flat_frame(self.clouds.float()).double(), principal], dim=1)
        frames, merit = self._follow(shapes, starts)
        merit[:, 0] += _HEAD_START
        merit, choice = merit.max(1)
        best = frames[shapes, choice]
        if len(unsure := shapes[merit < _SURE]):
            turns = rotvec_to_matrix(_EIGHTH_TURN * self.cube[0])
            frames, others = self._follow(unsure, turns @ best[unsure, None])
            others, choice = others.max(1)
            better = (others > merit[unsure] + _HEAD_START)[:, None, None]
            best[unsure] = torch.where(better, frames[shapes[: len(unsure)], choice], best[unsure])
        return best

    def poll(self, frames: Tensor) -> Verdict:
        """The mean verdict on each cloud in its frame `(B, 3, 3)` and on its mirror image."""
        mirror = constant(_MIRROR, frames)
        views = self.clouds @ frames.mT
        both = self.judge(torch.cat([views, views * mirror]))
        plain, mirrored = (
            Verdict(*parts) for parts in zip(*(values.double().chunk(2) for values in both), strict=True)
        )
        # A mirrored object in the pose M g M is the mirror image of the object in the pose g.
        twins = torch.einsum("gxy,hxy->gh", self.cube * mirror * mirror[:, None], self.cube).argmax(1)
        mirrored = mirrored._replace(
            log_probabilities=mirrored.log_probabilities[:, twins],
            corrections=-mirrored.corrections[:, twins] * mirror,
            level=mirrored.level[:, twins],
            center=mirrored.center * mirror,
        )
        mean = Verdict(*((first + second) / 2 for first, second in zip(plain, mirrored, strict=True)))
        return mean._replace(log_probabilities=self._allowed(mean.log_probabilities, frames, self.up))

    def poses(self, verdict: Verdict, frames: Tensor, up: Tensor | None) -> Tensor:
        """`(B, 24, 3, 3)`."""
        poses = rotvec_to_matrix(verdict.corrections.double()) @ self.cube @ frames[:, None]
        return poses if up is None else stood_up(poses, up[:, None])

    def _allowed(self, scores: Tensor, frames: Tensor, up: Tensor | None) -> Tensor:
        """Log-probabilities `(B, 24)`, among only the poses that have the known side up."""
        if up is not None:
            heights = (frames @ up[..., None])[..., 0] @ self.cube[:, 1].T
            scores = scores.masked_fill(same_up(self.cube)[heights.argmax(1)] == 0, -torch.inf)
        return scores.log_softmax(1)

    def _follow(self, shapes: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """Where the corrections lead from starts `(n, S, 3, 3)`, and the chance `(n, S)` of being level and upright."""
        owners, frames = shapes.repeat_interleave(starts.shape[1]), starts.flatten(0, 1)
        rows, up = torch.arange(len(frames), device=frames.device), None if self.up is None else self.up[owners]
        if up is not None:
            nearest = ((frames @ up[..., None])[..., 0] @ self.cube[:, 1].T).argmax(1)
            frames = stood_up(self.cube[nearest] @ frames, up)
        for _ in range(_ROUNDS):
            verdict = self.judge(self.clouds[owners] @ frames.mT)
            chances = self._allowed(verdict.log_probabilities.double(), frames, up).exp()
            best = likeliest(chances, self.cube)
            frames = self.poses(verdict, frames, up)[rows, best]
        # With up known, all starts are level and upright, and differ in how clear the heading is.
        sure = chances if up is not None else chances @ same_up(self.cube)
        merit = sure[rows, best] * F.sigmoid(verdict.level[rows, best])
        return frames.view_as(starts), merit.view(starts.shape[:2])


def likeliest(chances: Tensor, cube: Tensor) -> Tensor:
    """The likeliest heading `(B,)` of the likeliest side, given the poses' chances `(B, 24)`."""
    mates = same_up(cube)
    return (chances * mates[(chances @ mates).argmax(1)]).argmax(1)
