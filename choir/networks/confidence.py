"""How sure an orienter may be of its first pose."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from choir.networks.moment_grid import mass_grid

_GRID = 8
_TWIN_DISTANCE, _TWIN_SOFTNESS = 0.13, 0.012
"""The Hellinger distance under which two poses look alike. Two samples of one shape lie at about half of it."""
_SAME_UP = math.cos(math.radians(15))
_SAMPLE_POINTS = 2048
"""Fewer points make two samples of one shape differ more."""
_LEAST_DOUBT = 1e-4
_LOGIT_UNIT = 4
"""Brings the logits to the size of the other evidence, so that one learning rate suits all weights."""


class Evidence(NamedTuple):
    """What speaks for each shape's first pose, all `(B,)`."""

    up: Tensor
    """The network's probability for its side up."""
    level: Tensor
    """The network's logit that it is level."""
    unfamiliar: Tensor
    """The probability that the object is of none of the network's kinds."""
    missing: Tensor
    """How far the whole object's centre and size lie from the cloud's."""
    heading: Tensor
    """The probability of its heading and that heading's twins, given the side."""
    fronted: Tensor
    """The probability that the object is of a kind whose heading counts."""


class Calibration(nn.Module):
    """Logistic regressions from `Evidence` to the logits that up is right, and that the heading then is.

    It starts as the network's own probabilities, which are too bold on objects unlike those of its training.
    """

    def __init__(self) -> None:
        super().__init__()
        self.up, self.heading = nn.Parameter(torch.zeros(5)), nn.Parameter(torch.zeros(3))

    def forward(self, evidence: Evidence) -> tuple[Tensor, Tensor]:
        up, heading = evidence.up.logit(_LEAST_DOUBT), evidence.heading.logit(_LEAST_DOUBT)
        shared = [evidence.missing, torch.ones_like(up)]
        for_up = torch.stack([up / _LOGIT_UNIT, evidence.level / _LOGIT_UNIT, evidence.unfamiliar, *shared], dim=1)
        for_heading = torch.stack([heading / _LOGIT_UNIT, *shared], dim=1)
        return up + for_up @ self.up.to(up), heading + for_heading @ self.heading.to(up)


def confidence(up: Tensor, heading: Tensor, fronted: Tensor) -> Tensor:
    """The chance of the right side up and, as far as the object has a front, of the right heading too."""
    return up * (1 - fronted * (1 - heading))


def twin_shares(clouds: Tensor, poses: Tensor) -> Tensor:
    """`(B, K)`: near 1 for the poses `(B, K, 3, 3)` that differ from the first by a symmetry about up, and else near 0.

    The clouds `(B, N, 3)` have unit spread.
    """
    # A pose that is not finite must reach the caller, who names the shape, and not fail here as an index.
    views = (clouds[:, None] @ poses.mT).flatten(0, 1).nan_to_num()
    roots = mass_grid(views, _GRID).sqrt().unflatten(0, poses.shape[:2])
    distances = (roots - roots[:, :1]).norm(dim=-1) / 2**0.5
    limit = _TWIN_DISTANCE * max(1, _SAMPLE_POINTS / clouds.shape[1]) ** 0.25
    same_up = (poses[:, :, 1] * poses[:, :1, 1]).sum(-1) > _SAME_UP
    shares = ((limit - distances) / _TWIN_SOFTNESS).sigmoid() * same_up
    return torch.cat([torch.ones_like(shares[:, :1]), shares[:, 1:]], dim=1)
