"""The default orienter: the general one, the specialists that it consults, and a calibrated confidence."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from choir.networks.confidence import Calibration, Evidence, confidence
from choir.networks.general import WHOLE, Finding, GeneralChoir, missing
from choir.networks.loading import frozen_orienter
from vncore.errors import InputError
from vncore.network import Network
from vncore.precision import full_precision
from vncore.protocols import Orientation, Recognition

_FAMILIAR = 0.4
"""How likely the `fragment_kinds` must be together. A fragment often looks like several kinds."""
_VIEW = 0.2
"""Where the general orienter misses this much, the cloud is a view, of which it has seen more than `fragments` has."""


class ChoirPanel(Network):
    """Only the calibration is trained.

    Args:
        general: A `GeneralChoir`, or its checkpoint. It finds the frame, and says what the object is.
        specialists: By kind, a shipped orienter's name or a checkpoint. A `ScoredChoir` gives a second opinion on the
            24 poses of a whole shape. A `GeneralChoir` searches anew, as it must where the rival pose is no cube
            rotation away.
        trust: A second opinion's share of the log-probabilities.
        fragments: A `GeneralChoir` that notices when a part is missing, and then searches anew.
        fragment_kinds: The kinds that it knows.
    """

    def __init__(
        self,
        general: Network | str,
        specialists: dict[str, Network | str] | None = None,
        trust: float = 0.5,
        fragments: Network | str | None = None,
        fragment_kinds: Sequence[str] = (),
    ) -> None:
        super().__init__()
        self.general, self.trust = _frozen_general("general", general), trust
        self.fragments = None if fragments is None else _frozen_general("fragments", fragments)
        self.fragment_kinds = self.general.network.kind_numbers(fragment_kinds)
        if 0 in self.fragment_kinds:
            raise InputError("fragment_kinds must be among the kinds of general")
        if not 0 <= trust < 1:
            raise InputError(f"trust must be at least 0 and below 1, not {trust}")
        parts = {kind: frozen_orienter(specialist) for kind, specialist in (specialists or {}).items()}
        self.specialists: Any = nn.ModuleDict(parts)
        self.init_args |= {
            "general": self.general.network,
            "specialists": {kind: part.network for kind, part in parts.items()},
            "fragments": self.fragments and self.fragments.network,
        }
        self.calibration = Calibration()

    def orient(self, points: Tensor) -> Orientation:
        return self.examine(points)[0].orientation

    def recognize(self, points: Tensor, up: Tensor | None = None) -> Recognition:
        recognition, evidence = self.examine(points, up)
        upright, facing = (logits.sigmoid() for logits in self.calibration(evidence))
        sure = confidence(upright if up is None else torch.ones_like(upright), facing, evidence.fronted)
        return recognition._replace(confidence=sure.to(points.dtype))

    def floor_chance(self, points: Tensor, up: Tensor) -> Tensor:
        return self.general.network.floor_chance(points, up)

    @torch.no_grad()
    @full_precision
    def examine(self, points: Tensor, up: Tensor | None = None) -> tuple[Recognition, Evidence]:
        general = self.general.network
        finding = general.examine(points, up)
        if self.fragments:
            self._look_for_cuts(self.fragments.network, finding, up)
        kinds, is_whole = general.names(finding.verdict), (missing(finding.verdict) < WHOLE).tolist()
        for kind, specialist in self.specialists.items():
            searches = isinstance(specialist.network, GeneralChoir)
            rows = [row for row, name in enumerate(kinds) if name == kind and (searches or is_whole[row])]
            if rows and searches:
                _hand_over(specialist.network, finding, rows, up)
            elif rows:
                self._consult(specialist.network, finding, rows)
        return general.conclude(finding)

    def _look_for_cuts(self, fragments: GeneralChoir, finding: Finding, up: Tensor | None) -> None:
        verdict = finding.verdict
        is_familiar = verdict.kinds.softmax(1)[:, self.fragment_kinds].sum(1) > _FAMILIAR
        if not len(rows := (is_familiar & (verdict.floor < 0)).nonzero()[:, 0]):
            return
        glance = fragments(finding.clouds[rows] @ finding.frames[rows].mT)
        is_view = missing(verdict)[rows] >= _VIEW
        verdict.center[rows[is_view]] = glance.center[is_view].double()
        verdict.log_spread[rows[is_view]] = glance.log_spread[is_view].double()
        if cut := rows[~is_view & (missing(glance) > WHOLE)].tolist():
            _hand_over(fragments, finding, cut, up)

    def _consult(self, specialist: Any, finding: Finding, rows: list[int]) -> None:
        opinion = self.trust * specialist.pose_scores(finding.clouds[rows], finding.frames[rows])
        chances = finding.verdict.log_probabilities
        chances[rows] = ((1 - self.trust) * chances[rows] + opinion).log_softmax(1)


def _frozen_general(name: str, network: Network | str) -> Any:
    part = frozen_orienter(network)
    if not isinstance(part.network, GeneralChoir):
        raise InputError(f"{name} must be a GeneralChoir, not a {type(part.network).__name__}")
    return part


def _hand_over(specialist: GeneralChoir, finding: Finding, rows: list[int], up: Tensor | None) -> None:
    """Change these rows of the finding to the specialist's, but for the kind and the floor."""
    own = specialist.examine(finding.points[rows], None if up is None else up[rows])
    finding.frames[rows], finding.poses[rows] = own.frames, own.poses
    for name in ("log_probabilities", "corrections", "level", "center", "log_spread"):
        getattr(finding.verdict, name)[rows] = getattr(own.verdict, name)
