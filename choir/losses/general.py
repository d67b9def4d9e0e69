"""The loss of the general orienter."""

import math
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from choir.losses.lessons import half_turns, poses_met_in_use, truth_shares
from choir.losses.pair import in_stored_pose
from choir.networks.general import GeneralChoir
from choir.networks.pose_search import HEADINGS, Verdict, same_up
from vncore.batches import Batch
from vncore.clouds import to_unit_spread
from vncore.ops.constants import constant
from vncore.precision import full_precision, uncompiled
from vncore.rotations import matrix_to_rotvec, principal_frame, rotvec_to_matrix
from vncore.training.loss import Loss

_LEVEL_ANGLE = math.radians(8)
"""A corrected pose that is tilted by less counts as level."""
_LOOSE_HEADING = (1.0, 0.3, 1.0)
"""Shapes that face any way mostly still lie along the axes, so their turn about up counts a little."""


class _Lesson(NamedTuple):
    clouds: Tensor
    """`(B, N, 3)`, turned."""
    shares: Tensor
    """`(B, 24)`: each cube rotation's share of the truth."""
    mates: Tensor
    """`(24, 24)`: whether two cube rotations have the same up."""
    side_shares: Tensor
    """`(B, 24)`: the same, with the four headings taken as equally true."""
    errors: Tensor
    """`(B, 24, 3)`: the rotation vector that each lacks to the nearest of those four."""
    whole: Tensor
    """`(B, 4)`: the whole object's centre in the turned cloud, and its log spread."""
    kinds: Tensor


class GeneralLoss(Loss):
    """Shows aligned shapes in known poses, and teaches every output of `GeneralChoir`.

    Where only up is known, the four headings' probabilities are added, so the loss does not care which is chosen.

    Args:
        correction: Weight of the correction's error, in radians.
        kind: Weight of the kind's cross-entropy.
        whole: Weight of the error in the whole object's centre and log spread.
        floor: Weight of the cross-entropy of "it stands on a floor".
        level: Weight of the cross-entropy of "the correction levels it".
        wobble: The largest standard deviation, in radians an axis, of the poses that are nearly right.
        near: Their share. Most others are principal frames, whose axes give no hint of which face is the bottom.
        overturned: The share of those poses that get a half turn about a principal axis. That lays a laptop on its
            screen, as a search may, so the network learns that a level face need not be the bottom.
    """

    def __init__(
        self,
        correction: float = 4.0,
        kind: float = 0.25,
        whole: float = 1.0,
        floor: float = 1.0,
        level: float = 0.2,
        wobble: float = 0.13,
        near: float = 0.72,
        overturned: float = 0.0,
    ) -> None:
        self.weights = {"correction": correction, "kind": kind, "whole": whole, "floor": floor, "level": level}
        self.wobble, self.near, self.overturned = wobble, near, overturned

    def accepts(self, network: Any) -> bool:
        return isinstance(network, GeneralChoir)

    def __call__(self, network: GeneralChoir, batch: Batch) -> dict[str, Tensor]:
        lesson = self._lesson(network, batch, batch["points"])
        return self._terms(network(lesson.clouds), batch, lesson, lesson.clouds)

    @full_precision
    def _terms(self, verdict: Verdict, batch: Batch, lesson: _Lesson, clouds: Tensor) -> dict[str, Tensor]:
        everywhere = torch.ones_like(lesson.kinds, dtype=torch.bool)
        heading_known = batch.get("heading_known", everywhere)[:, None]
        has_floor = batch.get("has_floor", ~everywhere).to(clouds.dtype)
        any_heading = (verdict.log_probabilities[:, None] + lesson.mates.log()).logsumexp(-1)
        likelihood = torch.where(heading_known, verdict.log_probabilities, any_heading)
        misses = verdict.corrections - lesson.errors
        counted = torch.where(heading_known[..., None], misses, misses * constant(_LOOSE_HEADING, misses))
        is_level = (misses.detach()[..., ::2].norm(dim=-1) < _LEVEL_ANGLE).to(clouds.dtype)
        level = F.binary_cross_entropy_with_logits(verdict.level, is_level, reduction="none")
        whole = (verdict.center - lesson.whole[:, :3]).norm(dim=-1) + (verdict.log_spread - lesson.whole[:, 3]).abs()
        terms = {
            "correction": (lesson.side_shares * counted.norm(dim=-1)).sum(-1).mean(),
            "kind": F.cross_entropy(verdict.kinds, lesson.kinds),
            # A floor is left out before the object's size is asked for.
            "whole": (whole * (1 - has_floor)).mean(),
            "floor": F.binary_cross_entropy_with_logits(verdict.floor, has_floor),
            "level": (lesson.side_shares * level).sum(-1).mean(),
        }
        pose = -(lesson.shares * likelihood).sum(-1).mean()
        return {"pose": pose, **{name: self.weights[name] * value for name, value in terms.items()}}

    @uncompiled
    @full_precision
    def _lesson(self, network: GeneralChoir, batch: Batch, points: Tensor) -> _Lesson:
        aligned = to_unit_spread(in_stored_pose(points, batch["rotation"]))
        count, device, cube = len(aligned), aligned.device, network.cube
        generator = torch.Generator(device).manual_seed(batch["seed"])
        lots, wobbles = torch.rand(2, count, 1, generator=generator, device=device)
        near = rotvec_to_matrix(self.wobble * wobbles * torch.randn(count, 3, generator=generator, device=device))
        axes = principal_frame(aligned)
        near = half_turns(axes, self.overturned, generator) @ near
        poses = poses_met_in_use(axes, near, lots[..., None], self.near, generator)

        mates = same_up(cube)
        headings = cube[mates[0].argsort(descending=True, stable=True)[:HEADINGS]]
        lacking = headings[:, None, None] @ poses[:, None] @ cube.mT
        traces = lacking.diagonal(dim1=-2, dim2=-1).sum(-1)
        shares = truth_shares(lacking)
        nearest = lacking.take_along_dim(traces.argmax(0)[None, ..., None, None], dim=0)[0]

        whole = batch.get("whole", constant((0.0, 0.0, 0.0, 1.0), aligned).expand(count, -1))
        whole = torch.cat([(whole[:, None, :3] @ poses)[:, 0], whole[:, 3:].log()], dim=1)
        kinds = torch.tensor(network.kind_numbers(batch.get("kinds", [""] * count))).to(device, non_blocking=True)
        return _Lesson(aligned @ poses, shares[0], mates, shares.mean(0), matrix_to_rotvec(nearest), whole, kinds)
