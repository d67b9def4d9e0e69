"""Whether a collection came aligned, and which of its shapes stray from the rest.

A shape's given pose is judged against the given poses of the few shapes most like it. So a symmetric twin is no
fault, and a family that aligning would flip as a whole, such as bunk beds among beds, keeps its right pose.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from choir.alignment.clouds import Clouds, chunks
from choir.alignment.sketches import CUBE, sketch
from choir.alignment.template import without_own
from vncore.rotations import angle_between

_PEERS = 5
_LEAST_LOSS, _LEAST_RATIO = 0.04, 1.4
"""Two given poses conflict if they leave the shapes further apart than aligning does, by this much and this factor."""
_MOST_CONFLICTS = 0.4
"""The share of the pairs that may conflict in an aligned set. A fifth of strays gives 0.36."""
_ASKEW_DEGREES, _SURE = 15, 0.7


class GivenPoses(NamedTuple):
    aligned: bool
    strays: Tensor
    """`(n,)`: the shapes whose given pose is clearly not that of their peers."""
    frames: Tensor
    """`(n, 3, 3)`: for each shape, the rotation from the given frame of an aligned set to the frame of the poses."""


def judge_given_poses(clouds: Clouds, poses: Tensor, confidence: Tensor, anchor_count: int) -> GivenPoses:
    """`poses` align the clouds, of which the first `anchor_count` are the anchors."""
    given = torch.eye(3).expand_as(poses)
    aligned_table, given_table = (_likeness_to_anchors(clouds, values, anchor_count) for values in (poses, given))
    aligned_likeness, peers = aligned_table.topk(min(_PEERS, anchor_count - 1))
    near, far = 1 - aligned_likeness, 1 - given_table.gather(1, peers)
    conflicts = (far - near > _LEAST_LOSS) & (far > _LEAST_RATIO * near)
    suspects = conflicts.float().mean(1) > 1 / 2
    guide_poses = poses[aligned_table.masked_fill(suspects[:anchor_count], -1).argmax(1)]
    # An odd design may fit better on its back. It keeps a pose along the set's axes unless that is surely wrong.
    askew = angle_between((guide_poses.mT @ poses)[:, None], CUBE).amin(1) > _ASKEW_DEGREES
    strays = suspects & (conflicts | suspects[peers]).all(1) & (askew | (confidence > _SURE))
    aligned = bool(conflicts.float().mean() <= _MOST_CONFLICTS)
    return GivenPoses(aligned, strays, torch.where(strays[:, None, None], guide_poses, poses))


def _likeness_to_anchors(clouds: Clouds, poses: Tensor, anchor_count: int) -> Tensor:
    anchors = sketch(clouds[:anchor_count], poses[:anchor_count])
    others = [sketch(clouds[rows], poses[rows]) @ anchors.T for rows in chunks(len(clouds), anchor_count)]
    table = torch.cat([anchors @ anchors.T, *others])
    return without_own(table, torch.arange(len(clouds)))
