"""One orienter for any object, whole or scanned, which also says what it sees and how sure it is."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from choir.networks.confidence import Evidence, confidence, twin_shares
from choir.networks.cube_conv import POSES, CubeConv, GridLift, Normalize, Residual
from choir.networks.moment_grid import moment_grid
from choir.networks.pose_search import HEADINGS, PoseSearch, Verdict, likeliest, same_up, stood_up
from vncore.clouds import mean_and_spread, to_unit_spread
from vncore.errors import InputError, require_positive
from vncore.network import Frozen, Network
from vncore.precision import full_precision
from vncore.protocols import Orientation, Recognition
from vncore.rotations import cube_rotations, principal_frame

_GRID = 12
_CORRECTION_UNIT = 0.3
_OUTPUTS = (1, 3, 1, 3, 1)
"""For each pose: its score, correction and levelness, and the whole object's centre and log spread."""
_FILL, _EVENING, _LEAST_VARIANCE = 1.1, 0.6, 0.01
"""Each axis is divided by this power of its deviation, so that a flat or long shape fills the grid too."""
_SUMMARY_WIDTH = 128
WHOLE = 0.12
"""A cloud of which more is `missing` is a fragment."""
_NAMING = 0.6
"""The probability from which a kind is named."""


class Finding(NamedTuple):
    """A finished search, in float64."""

    points: Tensor
    """As they were given."""
    clouds: Tensor
    """The same at unit spread."""
    frames: Tensor
    """`(B, 3, 3)`: the frames that the verdict was reached in."""
    poses: Tensor
    """`(B, 24, 3, 3)`."""
    verdict: Verdict
    merit: Tensor
    """`(B,)`: the chance that the likeliest pose is level and upright."""


def _filling(clouds: Tensor) -> Tensor:
    variance = clouds.square().mean(1, keepdim=True) + _LEAST_VARIANCE
    return clouds * (_FILL * 3**0.5 * (3 * variance) ** (-_EVENING / 2))


def _ranked(values: Tensor, first: Tensor) -> Tensor:
    """The 24 poses by falling `values` in [0, 1], after the pose `first`."""
    return (values + 2 * F.one_hot(first, POSES)).argsort(dim=1, descending=True, stable=True)


def missing(verdict: Verdict) -> Tensor:
    """`(B,)`: about 0 for a whole object, and 0.2 or more for one seen from one side."""
    return verdict.center.norm(dim=-1) + verdict.log_spread.abs()


class GeneralChoir(Network):
    """Scores and corrects the 24 cube rotations of a frame in one pass, and repeats that from several frames.

    Args:
        kinds: What it learns to name. Any other object is of no kind.
        fields: Features a pose on the 6 x 6 x 6 grid, on the 3 x 3 x 3 one, and for the whole shape.
        poses: How many poses `orient` returns.
        fronted: The kinds whose heading counts in the confidence. For other objects only up does. By default, all.
    """

    cube: Tensor
    is_fronted: Tensor

    def __init__(
        self,
        kinds: Sequence[str] = (),
        fields: Sequence[int] = (6, 8, 32),
        poses: int = 4,
        fronted: Sequence[str] | None = None,
    ) -> None:
        super().__init__()
        require_positive(fields=min(fields, default=0), poses=poses)
        if len(fields) != 3 or poses > POSES:
            raise InputError(f"fields must be three numbers, and poses at most {POSES}")
        self.kinds, self.poses = list(kinds), poses
        fine, coarse, whole = fields
        narrow = (coarse + 1) // 2
        self.trunk = nn.Sequential(
            GridLift(fine, kernel=4, stride=2, padding=1),
            nn.SiLU(),
            Residual(fine),
            Normalize(),
            CubeConv(fine, coarse, kernel=4, stride=2, padding=1),
            Residual(coarse, kernel=3),
            Normalize(),
            CubeConv(coarse, narrow),
            nn.SiLU(),
            CubeConv(narrow, whole, kernel=3),
            Residual(whole),
            Normalize(),
        )
        self.posed = CubeConv(whole, sum(_OUTPUTS))
        self.summary = nn.Linear(whole, _SUMMARY_WIDTH)
        self.named = nn.Linear(_SUMMARY_WIDTH, 2 + len(kinds))
        self.register_buffer("cube", cube_rotations(), persistent=False)
        is_fronted = [fronted is None or kind in fronted for kind in (None, *kinds)]
        self.register_buffer("is_fronted", torch.tensor(is_fronted), persistent=False)

    def kind_numbers(self, kinds: Sequence[str]) -> list[int]:
        return [1 + self.kinds.index(kind) if kind in self.kinds else 0 for kind in kinds]

    def forward(self, clouds: Tensor) -> Verdict:
        grids = moment_grid(_filling(clouds), _GRID).to(self.cube.dtype)
        features = self.trunk(grids.unflatten(1, (_GRID,) * 3))
        named = self.named(F.silu(self.summary(features.view(len(clouds), POSES, -1))).mean(1))
        return self._verdict(self.posed(features).view(len(clouds), POSES, -1), named)

    @full_precision
    def _verdict(self, posed: Tensor, named: Tensor) -> Verdict:
        scores, corrections, level, centers, log_spreads = posed.split(_OUTPUTS, dim=-1)
        return Verdict(
            scores[..., 0].log_softmax(-1),
            _CORRECTION_UNIT * corrections,
            level[..., 0],
            torch.einsum("bgx,gxy->by", centers, self.cube) / POSES,
            log_spreads.mean((1, 2)),
            named[:, 0],
            named[:, 1:],
        )

    def orient(self, points: Tensor) -> Orientation:
        return self.recognize(points).orientation

    def recognize(self, points: Tensor, up: Tensor | None = None) -> Recognition:
        return self.conclude(self.examine(points, up))[0]

    @full_precision
    def examine(self, points: Tensor, up: Tensor | None = None) -> Finding:
        up = None if up is None else up.double()
        search = PoseSearch(self, self.cube, to_unit_spread(points.double()), up)
        frames = search.best_frame()
        verdict = search.poll(frames)
        merit = search.merit(verdict.log_probabilities.exp(), verdict.level)
        return Finding(points, search.clouds, frames, search.poses(verdict, frames, up), verdict, merit)

    def conclude(self, finding: Finding) -> tuple[Recognition, Evidence]:
        points, _, frames, poses, verdict, _ = finding
        chances = verdict.log_probabilities.exp()
        best = likeliest(chances, self.cube.double())
        ranks = _ranked(chances, best)[:, : self.poses]
        rotations = poses.take_along_dim(ranks[..., None, None], dim=1)
        evidence = self._evidence(finding, best)
        center, spread = mean_and_spread(points.double())
        recognition = Recognition(
            Orientation(rotations.to(points.dtype), chances.gather(1, ranks).to(points.dtype)),
            confidence(evidence.up, evidence.heading, evidence.fronted).to(points.dtype),
            self.names(verdict),
            (center + spread[:, None] * (verdict.center[:, None] @ frames)[:, 0]).to(points.dtype),
            (spread * verdict.log_spread.exp()).to(points.dtype),
            verdict.floor.sigmoid().to(points.dtype),
        )
        return recognition, evidence

    def names(self, verdict: Verdict) -> list[str | None]:
        sureness, numbers = verdict.kinds.softmax(1).max(1)
        return [(None, *self.kinds)[number] for number in (numbers * (sureness > _NAMING)).tolist()]

    def _evidence(self, finding: Finding, best: Tensor) -> Evidence:
        verdict = finding.verdict
        headings = _ranked(same_up(self.cube)[best], best)[:, :HEADINGS]
        chances = verdict.log_probabilities.gather(1, headings)
        twins = twin_shares(finding.clouds, finding.poses.take_along_dim(headings[..., None, None], dim=1))
        kinds = verdict.kinds.softmax(1)
        return Evidence(
            up=chances.exp().sum(1).clamp_max(1),
            level=verdict.level.gather(1, best[:, None])[:, 0],
            unfamiliar=kinds[:, 0],
            missing=missing(verdict),
            heading=(twins * chances.softmax(1)).sum(1).clamp_max(1),
            fronted=kinds @ self.is_fronted.double(),
        )

    @full_precision
    def floor_chance(self, points: Tensor, up: Tensor) -> Tensor:
        """`(B,)`: the chance that each cloud is an object on a floor, which `up` `(B, 3)` points away from."""
        clouds, up = to_unit_spread(points.double()), up.double()
        search = PoseSearch(self, self.cube, clouds, None)
        across = principal_frame(clouds - (clouds @ up[..., None]) * up[:, None])
        verdict = search.poll(stood_up(across.flip(1), up))
        return verdict.floor.sigmoid() * (verdict.log_probabilities.exp() @ same_up(search.cube)[0])


def require_general(name: str, part: Frozen) -> Frozen:
    """The `part` of another network that its argument of that `name` gave."""
    if not isinstance(part.network, GeneralChoir):
        raise InputError(f"{name} must be a GeneralChoir, not a {type(part.network).__name__}")
    return part
