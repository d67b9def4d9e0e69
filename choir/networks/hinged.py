"""An orienter for two plates on a hinge, such as a laptop, which looks much the same lying on either."""

import math

import torch
from torch import Tensor, nn

from choir.networks.general import Finding, require_general
from choir.networks.loading import frozen_orienter
from choir.networks.plates import MEASURES, plate_measures
from choir.networks.pose_search import likeliest
from vncore.errors import InputError, require_positive
from vncore.network import Frozen, Network
from vncore.precision import full_precision
from vncore.protocols import Orientation, Recognition

_OTHER_PLATE = math.cos(math.radians(30))
"""Two poses lie on different plates if their ups are further than this from being parallel."""
_CONTRAST = 2.0
_DROPOUT = 0.1


class HingedChoir(Network):
    """Takes the two rival poses from a `GeneralChoir`, and measures both plates for a second opinion on them.

    The grid of a `GeneralChoir` shows lengths and layers only coarsely, least of all on a cut shape.

    Args:
        orienter: A `GeneralChoir`, or its name or checkpoint. It is not trained. A `HingedChoir` gives its own.
        width: Of the hidden layer that scores a plate.
        trust: The second opinion's share of the log-odds.
    """

    orienter: Frozen

    def __init__(self, orienter: Network | str, width: int = 32, trust: float = 0.5) -> None:
        super().__init__()
        require_positive(width=width)
        if not 0 <= trust <= 1:
            raise InputError(f"trust must lie between 0 and 1, not {trust}")
        part = frozen_orienter(orienter)
        if isinstance(part.network, HingedChoir):
            part = Frozen(part.network.orienter.network, part.loaded)
        self.orienter, self.trust = require_general("orienter", part), trust
        self.init_args["orienter"] = self.orienter.network
        self.score = nn.Sequential(
            nn.Dropout(_DROPOUT), nn.Linear(2 * MEASURES, width), nn.SiLU(), nn.Linear(width, 1, bias=False)
        )

    def forward(self, clouds: Tensor, ups: Tensor) -> Tensor:
        """`(B,)`: the log-odds that the first of two `ups` `(B, 2, 3)` is right, for clouds of unit spread."""
        measures = plate_measures(clouds, ups).to(self.orienter.network.cube.dtype)
        scores = self.score(torch.cat([measures, (_CONTRAST * (measures - measures.flip(1))).asinh()], dim=2))
        return scores[:, 0, 0] - scores[:, 1, 0]

    def orient(self, points: Tensor) -> Orientation:
        return self.recognize(points).orientation

    def recognize(self, points: Tensor, up: Tensor | None = None) -> Recognition:
        return self.orienter.network.conclude(self.examine(points, up))[0]

    def floor_chance(self, points: Tensor, up: Tensor) -> Tensor:
        return self.orienter.network.floor_chance(points, up)

    @torch.no_grad()
    @full_precision
    def examine(self, points: Tensor, up: Tensor | None = None) -> Finding:
        finding = self.orienter.network.examine(points, up)
        if up is not None:
            return finding
        scores = finding.verdict.log_probabilities
        best = likeliest(scores.exp(), self.orienter.network.cube.double())
        rivals, ups = with_rival(best, scores, finding.poses)
        pair = scores.gather(1, rivals)
        odds = (pair[:, 0] - pair[:, 1]).lerp(self(finding.clouds, ups).double(), self.trust)
        shares = nn.functional.logsigmoid(torch.stack([odds, -odds], dim=1))
        scores.scatter_(1, rivals, pair.logsumexp(1, keepdim=True) + shares)
        return finding


def with_rival(first: Tensor, scores: Tensor, poses: Tensor) -> tuple[Tensor, Tensor]:
    """The pose number `first` `(B,)` and the best by `scores` that lies on another plate `(B, 2)`, and their ups."""
    ups = poses[:, :, 1]
    cosines = (ups * ups.take_along_dim(first[:, None, None], dim=1)).sum(2)
    rivals = torch.stack([first, scores.masked_fill(cosines.abs() > _OTHER_PLATE, -torch.inf).argmax(1)], dim=1)
    return rivals, ups.take_along_dim(rivals[..., None], dim=1)
