"""Fitting two shapes to each other when they are matched: first their poses, then a smooth bend. Nothing is learned."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from rist.networks.descriptors import descriptors
from vncore.neighbors import gather_rows
from vncore.ops.constants import constant
from vncore.ops.linear import solve
from vncore.ops.search import squared_distances
from vncore.protocols import Code
from vncore.rotations import CUBE

ANCHORS = 256
"""How many evenly spread points stand for a shape in a fit."""
_POSE_ANCHORS = 128
_AXES_PRIOR = 0.01
"""The prior of each way to lay principal axes on each other. They decide where the orienter does not know the kind."""
_FRAGMENT_FIT = 0.2
"""How much the overlap counts if a shape is a fragment, which can overlap better in a wrong pose."""
SAME_POSE_TRACE = 2.4
"""Two poses are one if the trace of the turn between them is above this: 45 degrees."""

_BUMPS, _BUMP_WIDTH = 48, 0.6
"""A bend is an affine map plus this many Gaussians, of this width in RMS radii."""
_ROUNDS = 3
_BLUR = 0.08
"""A point's pull on another falls by e with each such step in their squared distance."""
_UNMATCHED = 0.01
"""A goal whose closeness to all rows adds up to less hardly pulls: its part is missing from the other shape."""
STIFFNESS, FRAGMENT_STIFFNESS = 0.5, 3.0
"""A supple bend would stretch a fragment over the whole of the other shape."""
_LEAST_EXPONENT = -30.0
"""Smaller weights would be subnormal numbers in the products, which are slow."""


class PosePair(NamedTuple):
    source: Tensor
    """`(B, 3, 3)`."""
    target: Tensor
    probability: Tensor
    """`(B,)`, of all candidates that lay the target on the source in about this way."""


def likeliest_poses(source: Code, target: Code, fit_weight: float, by_axes: bool) -> tuple[PosePair, PosePair]:
    """The likeliest way to pose both shapes, given the orienter and their overlap, and the likeliest other way.

    The candidates are each pair of the orienter's poses and, `by_axes`, the source's first with the 24 ways to lay the
    target's principal axes on its own.
    """
    own, other = source["rotations"], target["rotations"]
    source_sketches = _sketches(source, own)
    misfit = _misfit(source_sketches, _sketches(target, other))
    prior = (source["probabilities"][:, :, None] * target["probabilities"][:, None]).flatten(1)
    sources, targets = own.repeat_interleave(other.shape[1], 1), other.repeat(1, own.shape[1], 1, 1)
    if by_axes:
        on_axes = (own[:, 0] @ source["axes"].mT)[:, None] @ constant(CUBE, own) @ target["axes"][:, None]
        misfit = torch.cat([misfit, _misfit(source_sketches[:, :1], _sketches(target, on_axes))], dim=1)
        prior = F.pad(prior, (0, len(CUBE)), value=_AXES_PRIOR)
        sources = torch.cat([sources, own[:, :1].expand_as(on_axes)], dim=1)
        targets = torch.cat([targets, on_axes], dim=1)

    trust = torch.where(source["is_fragment"] | target["is_fragment"], _FRAGMENT_FIT * fit_weight, fit_weight)
    posterior = (prior.log() - trust[:, None] * misfit).softmax(1)
    turns, pairs = (sources.mT @ targets).flatten(2), torch.arange(len(own), device=own.device)

    chosen = []
    for _ in range(2):
        best = posterior.argmax(1)
        alike = (turns * turns[pairs, best, None]).sum(-1) > SAME_POSE_TRACE
        chosen.append(PosePair(sources[pairs, best], targets[pairs, best], (posterior * alike).sum(1)))
        posterior = posterior * ~alike
    return chosen[0], chosen[1]


def _sketches(code: Code, rotations: Tensor) -> Tensor:
    """`(B, K, n, D)`: the position and local shape of a few points, in each of `rotations` `(B, K, 3, 3)`."""
    rows, count = code["anchors"][:, :_POSE_ANCHORS], rotations.shape[1]
    moments = gather_rows(code["moments"], rows).repeat_interleave(count, 0)
    local_shape = descriptors(moments, rotations.flatten(0, 1)).unflatten(0, (-1, count))
    return torch.cat([gather_rows(code["cloud"], rows)[:, None] @ rotations.mT, local_shape], dim=-1)


def _misfit(first: Tensor, second: Tensor) -> Tensor:
    """`(B, K L)`: the Chamfer distance between each of K sketches and each of L."""
    distances = squared_distances(first.flatten(1, 2), second.flatten(1, 2))
    distances = distances.unflatten(2, second.shape[1:3]).unflatten(1, first.shape[1:3])
    there, back = distances.amin(4).clamp_min(0).sqrt(), distances.amin(2).clamp_min(0).sqrt()
    return (there.mean(2) + back.mean(3)).flatten(1)


def bent(features: Tensor, cloud: Tensor, anchors: Tensor, goals: Tensor, stiffness: float = STIFFNESS) -> Tensor:
    """`features` `(B, N, D)` plus a field, smooth over `cloud`, that brings those at `anchors` nearer to `goals`.

    It takes out what differs between two shapes at large, such as where the wings sit, and leaves the detail.
    """
    bumps = _gaussian(squared_distances(cloud, gather_rows(cloud, anchors[:, :_BUMPS])), 2 * _BUMP_WIDTH**2)
    basis = torch.cat([bumps, cloud, torch.ones_like(cloud[..., :1])], dim=-1)
    start, anchor_basis = gather_rows(features, anchors), gather_rows(basis, anchors)
    ridge = stiffness * anchors.shape[1] * torch.eye(basis.shape[-1], dtype=basis.dtype, device=basis.device)
    # Soft matches shrink a shape even towards itself. With that taken off, a copy is not bent at all.
    shrinking = _pulled(start, start)[0] - start
    moved = start
    for _ in range(_ROUNDS):
        ends, mass = _pulled(moved, goals)
        weighted = (mass * anchor_basis).mT
        field = solve(weighted @ anchor_basis + ridge, weighted @ (ends - shrinking - start))
        moved = start + anchor_basis @ field
    return features + basis @ field


def _gaussian(squares: Tensor, scale: float) -> Tensor:
    return (squares / -scale).clamp_min_(_LEAST_EXPONENT).exp_()


def _pulled(features: Tensor, goals: Tensor) -> tuple[Tensor, Tensor]:
    """Where each row is drawn to, by the goals nearest to it and by those to which it is nearest, and how hard."""
    closeness = _gaussian(squared_distances(features, goals), _BLUR)
    pulls = closeness.mul_(1 / closeness.sum(2, keepdim=True) + 1 / (closeness.sum(1, keepdim=True) + _UNMATCHED))
    mass = pulls.sum(2, keepdim=True)
    return pulls @ goals / mass, mass
