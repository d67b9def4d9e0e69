"""From a network that corrects nearly right frames to the pose of a cloud that lies anyhow."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from choir.networks.frames import flat_frame, untied_frame
from vncore.ops.constants import constant
from vncore.rotations import gram_schmidt, rotvec_to_matrix

HEADINGS = 4
"""How many of the cube's rotations have one side up."""
_ROUNDS = 3
_SURE_AT_ONCE, _SURE = 0.95, 0.6
"""With less chance of being level and upright, the search goes on from the flat frame, and then from eighth turns."""
_SETTLED = math.radians(6)
"""A correction that is smaller needs no second round before the last poll."""
_EIGHTH_TURN = math.pi / 4
MIRROR = (1.0, 1.0, -1.0)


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
        """`(B, 3, 3)`. Most shapes need only the first start, which is the cheapest."""
        shapes = torch.arange(len(self.clouds), device=self.clouds.device)
        best, merit = self._follow(shapes, untied_frame(self.clouds)[:, None])
        if len(unsure := shapes[merit < _SURE_AT_ONCE]):
            self._try(unsure, flat_frame(self.clouds[unsure].float()).double()[:, None], best, merit)
        if len(unsure := shapes[merit < _SURE]):
            self._try(unsure, rotvec_to_matrix(_EIGHTH_TURN * self.cube[0]) @ best[unsure, None], best, merit)
        return best

    def _try(self, shapes: Tensor, starts: Tensor, best: Tensor, merit: Tensor) -> None:
        """Replace the `best` frame and the `merit` of those `shapes` for which these starts lead to more."""
        frames, merits = self._follow(shapes, starts)
        better = merits > merit[shapes]
        best[shapes[better]], merit[shapes[better]] = frames[better], merits[better]

    def poll(self, frames: Tensor) -> Verdict:
        """The mean verdict on each cloud in its frame `(B, 3, 3)` and on its mirror image."""
        mirror = constant(MIRROR, frames)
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
        """The best frame that starts `(n, S, 3, 3)` lead to, and its merit."""
        owners, frames = shapes.repeat_interleave(starts.shape[1]), starts.flatten(0, 1).clone()
        if self.up is not None:
            nearest = ((frames @ self.up[owners, :, None])[..., 0] @ self.cube[:, 1].T).argmax(1)
            frames = stood_up(self.cube[nearest] @ frames, self.up[owners])
        merit, moving = frames.new_zeros(len(frames)), torch.arange(len(frames), device=frames.device)
        for _ in range(_ROUNDS):
            frames[moving], merit[moving], steps = self._step(owners[moving], frames[moving])
            if not len(moving := moving[steps > _SETTLED]):
                break
        merit, choice = merit.view(starts.shape[:2]).max(1)
        return frames.view_as(starts).take_along_dim(choice[:, None, None, None], dim=1)[:, 0], merit

    def _step(self, shapes: Tensor, frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The likeliest pose near each frame, its merit, and the angle of its correction."""
        up = None if self.up is None else self.up[shapes]
        verdict = self.judge(self.clouds[shapes] @ frames.mT)
        chances = self._allowed(verdict.log_probabilities.double(), frames, up).exp()
        best = torch.arange(len(frames), device=frames.device), likeliest(chances, self.cube)
        steps = verdict.corrections[best].norm(dim=-1)
        return self.poses(verdict, frames, up)[best], self.merit(chances, verdict.level), steps

    def merit(self, chances: Tensor, level: Tensor) -> Tensor:
        """`(B,)`: the chance that the likeliest pose is level and upright, given both `(B, 24)` for each pose."""
        # With up known, all starts are upright, and differ in how clear the heading is.
        sure = chances if self.up is not None else chances @ same_up(self.cube)
        return (sure * level.sigmoid()).gather(1, likeliest(chances, self.cube)[:, None])[:, 0]


def likeliest(chances: Tensor, cube: Tensor) -> Tensor:
    """The likeliest heading `(B,)` of the likeliest side, given the poses' chances `(B, 24)`."""
    mates = same_up(cube)
    return (chances * mates[(chances @ mates).argmax(1)]).argmax(1)
