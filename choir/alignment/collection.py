"""Aligning a whole collection: a bounded number of anchors with each other, then every shape with the anchors."""

from typing import NamedTuple

import torch
from rich.console import Console
from rich.progress import Progress
from torch import Tensor

from choir.alignment.clouds import Clouds, chunks
from choir.alignment.common_frame import own_axes, usual_rotation
from choir.alignment.frames import base_frames
from choir.alignment.given_poses import judge_given_poses
from choir.alignment.sketches import CUBE
from choir.alignment.template import Placement, Template
from vncore.precision import full_precision

ANCHORS = 320
"""Aligning them costs their number squared. More of them cover more of a large set's rare designs."""
POSES = 4
_SHARPNESS = 1.5
"""From scores to log-probabilities. It was calibrated on ShapeNetPart's training shapes."""
_TWIN_LIKENESS = 0.98
"""A pose in which a shape is this like itself is a symmetric twin, and no cause for doubt."""
_MISFIT_RANGE, _MISFIT_SPREADS, _MISFIT_SOFTNESS = (0.12, 0.3), 2.5, 0.015
"""A shape misfits if it is this many interquartile ranges further from its peers than the set's upper quartile."""
_SHARED_POSE, _FEWEST_SHARING = 0.08, 3
"""If this share of the shapes came in one pose, it is the common one. Upright shapes that face any way give 0.11."""


class Alignment(NamedTuple):
    """n shapes' poses: `aligned = cloud @ rotations[:, 0].mT`."""

    rotations: Tensor
    """`(n, POSES, 3, 3)`, best first."""
    probabilities: Tensor
    """`(n, POSES)`."""
    confidence: Tensor
    """`(n,)`: the probability of the first pose and its symmetric twins, times `typicality`."""
    typicality: Tensor
    """`(n,)`: near 0 for a shape that is unlike all others in every pose, and otherwise near 1."""
    came_aligned: bool
    """If so, the first rotation of every shape but the strays is the identity."""
    turned: Tensor
    """`(n,)`: which shapes are turned at all."""

    def select(self, rows: Tensor | slice) -> "Alignment":
        return Alignment._make(values[rows] if isinstance(values, Tensor) else values for values in self)


def progress_bar(shown: bool) -> Progress:
    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not (shown and console.is_terminal))


@torch.no_grad()
@full_precision
def align_clouds(
    clouds: Tensor, eligible: int | None = None, reference: bool = False, progress: bool = False
) -> Alignment:
    """Align clouds `(n, N, 3)` of one kind, on the CPU, whose points are in random order.

    Args:
        eligible: Only this many of the first clouds may be anchors, unless that leaves fewer than two.
        reference: The first cloud's pose is to be the common one.
        progress: Show a bar if there is a terminal.
    """
    count = len(clouds)
    if count == 1:
        poses = CUBE[None, :POSES].clone()
        return Alignment(poses, torch.eye(1, POSES), torch.ones(1), torch.ones(1), True, torch.tensor([False]))
    eligible = max(eligible or count, 2)
    order = torch.arange(count)
    fixed = int(reference)
    order[fixed:eligible] = fixed + torch.randperm(eligible - fixed, generator=torch.Generator().manual_seed(0))
    with progress_bar(progress) as bar:
        alignment = _align_to_first(clouds[order], min(eligible, ANCHORS), reference, bar)
    return alignment.select(order.argsort())


def _with_frames(points: Tensor, bar: Progress) -> tuple[Clouds, Tensor]:
    parts, frames = [], []
    for rows in bar.track(chunks(len(points)), description="Finding axes"):
        parts.append(Clouds.of(points[rows]))
        frames.append(base_frames(parts[-1]))
    return Clouds.joined(parts), torch.cat(frames)


def _align_to_first(points: Tensor, anchor_count: int, reference: bool, bar: Progress) -> Alignment:
    clouds, frames = _with_frames(points, bar)
    anchors, task = slice(anchor_count), bar.add_task(f"Aligning {anchor_count} anchors", total=None)
    template = Template.of_unaligned(clouds[anchors], frames[anchors])
    bar.update(task, total=1, completed=1)
    rows = torch.arange(len(clouds))
    own = torch.where(rows < anchor_count, rows, -1)
    parts = [
        template.place(clouds[part], frames[part], own[part])
        for part in bar.track(chunks(len(clouds)), description="Placing shapes")
    ]
    poses, scores, symmetry, fit = Placement._make(map(torch.cat, zip(*parts, strict=True)))
    probabilities, typicality = (_SHARPNESS * scores).softmax(1), _typicality(1 - fit)
    confidence = (probabilities * (symmetry >= _TWIN_LIKENESS)).sum(1).clamp_max(1) * typicality

    best = poses[:, 0]
    given = judge_given_poses(clouds, best, confidence, anchor_count)
    if given.aligned:
        poses, turned = given.frames.mT[:, None] @ poses, given.strays
        poses[~turned, 0] = torch.eye(3)
    else:
        usual, members = usual_rotation(best)
        shared = members.sum() >= max(_SHARED_POSE * len(best), _FEWEST_SHARING)
        frame = usual.T if shared else own_axes(clouds.points[anchors], frames[anchors], best[anchors])
        poses, turned = frame @ poses, torch.ones_like(given.strays)
    if reference and turned[0]:
        poses, turned = poses[0, 0].T @ poses, torch.ones_like(turned)
        poses[0, 0], turned[0] = torch.eye(3), False
    return Alignment(poses[:, :POSES], probabilities[:, :POSES], confidence, typicality, given.aligned, turned)


def _typicality(distances: Tensor) -> Tensor:
    lower, upper = distances.quantile(torch.tensor([1 / 4, 3 / 4]))
    limit = (upper + _MISFIT_SPREADS * (upper - lower)).clamp(*_MISFIT_RANGE)
    return ((limit - distances) / _MISFIT_SOFTNESS).sigmoid()
