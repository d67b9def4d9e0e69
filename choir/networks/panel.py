"""The default orienter: the general one, the specialists that it consults, and a calibrated confidence."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from choir.networks.confidence import Calibration, Evidence, confidence
from choir.networks.general import WHOLE, Finding, GeneralChoir, missing, require_general
from choir.networks.hinged import HingedChoir
from choir.networks.loading import frozen_orienter
from vncore.errors import InputError
from vncore.network import Network
from vncore.precision import full_precision
from vncore.protocols import Orientation, Recognition

_FAMILIAR = 0.1
"""How likely the general orienter must find the `fragment_kinds` together. A fragment often looks like another kind."""
_RECOGNIZED = 0.6
"""How likely `fragments` must then find one of them, to be heard."""
_VIEW, _SURE = 0.2, 0.95
"""Where the general orienter misses this much, the cloud may be a view, of which it has seen more than `fragments` has.

Its pose then stands if it has this merit, or more than the other's.
"""


class ChoirPanel(Network):
    """Only the calibration is trained.

    Args:
        general: A `GeneralChoir`, or its checkpoint. It finds the frame, and says what the object is.
        specialists: By kind, a shipped orienter's name or a checkpoint. A `ScoredChoir` gives a second opinion on the
            24 poses of a whole shape. A `GeneralChoir` or a `HingedChoir` searches anew, as it must where the rival
            pose is no cube rotation away.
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
        self.general, self.trust = require_general("general", frozen_orienter(general)), trust
        self.fragments = None if fragments is None else require_general("fragments", frozen_orienter(fragments))
        self.fragment_kinds = self.general.network.kind_numbers(fragment_kinds)
        if 0 in self.fragment_kinds:
            raise InputError("fragment_kinds must be among the kinds of general")
        if self.fragments and (self.fragments.network.kinds != self.general.network.kinds or not fragment_kinds):
            raise InputError("fragments needs fragment_kinds, and the same list of kinds as general")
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
            searches = self._has_own_search(kind)
            rows = [row for row, name in enumerate(kinds) if name == kind and (searches or is_whole[row])]
            if rows and searches:
                _adopt(finding, rows, _search_anew(specialist.network, finding, rows, up), slice(None))
            elif rows:
                self._consult(specialist.network, finding, rows)
        return general.conclude(finding)

    def _has_own_search(self, kind: str | None) -> bool:
        return kind in self.specialists and isinstance(self.specialists[kind].network, GeneralChoir | HingedChoir)

    def _look_for_cuts(self, fragments: GeneralChoir, finding: Finding, up: Tensor | None) -> None:
        verdict, kinds = finding.verdict, self.general.network.names(finding.verdict)
        familiarity = verdict.kinds.softmax(1)[:, self.fragment_kinds].sum(1)
        rows = ((familiarity > _FAMILIAR) & (verdict.floor < 0)).nonzero()[:, 0]
        if not len(rows := rows[[not self._has_own_search(kinds[row]) for row in rows.tolist()]]):
            return
        glance, is_view = fragments(finding.clouds[rows] @ finding.frames[rows].mT), missing(verdict) >= _VIEW
        seen = is_view[rows]
        verdict.center[rows[seen]] = glance.center[seen].double()
        verdict.log_spread[rows[seen]] = glance.log_spread[seen].double()
        stands = seen & (finding.merit[rows] >= _SURE)
        if not len(rows := rows[(missing(glance) > WHOLE) & ~stands]):
            return
        own = _search_anew(fragments, finding, rows, up)
        is_recognized = own.verdict.kinds.softmax(1)[:, self.fragment_kinds].amax(1) > _RECOGNIZED
        is_heard = is_recognized & (missing(own.verdict) > WHOLE)
        verdict.kinds[rows[is_heard]] = (verdict.kinds[rows] + own.verdict.kinds)[is_heard] / 2
        wins = is_heard & (~is_view[rows] | (own.merit > finding.merit[rows]))
        _adopt(finding, rows[wins], own, wins)

    def _consult(self, specialist: Any, finding: Finding, rows: list[int]) -> None:
        opinion = self.trust * specialist.pose_scores(finding.clouds[rows], finding.frames[rows])
        chances = finding.verdict.log_probabilities
        chances[rows] = ((1 - self.trust) * chances[rows] + opinion).log_softmax(1)


def _search_anew(specialist: Any, finding: Finding, rows: Tensor | list[int], up: Tensor | None) -> Finding:
    return specialist.examine(finding.points[rows], None if up is None else up[rows])


def _adopt(finding: Finding, rows: Tensor | list[int], own: Finding, own_rows: Tensor | slice) -> None:
    """Change these rows of the finding to those of a specialist's own, but for the kind and the floor."""
    finding.frames[rows], finding.poses[rows] = own.frames[own_rows], own.poses[own_rows]
    for name in ("log_probabilities", "corrections", "level", "center", "log_spread"):
        getattr(finding.verdict, name)[rows] = getattr(own.verdict, name)[own_rows]
