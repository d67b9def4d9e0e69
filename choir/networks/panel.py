"""The default orienter: the general one, the specialists that it consults, and a calibrated confidence."""

from typing import Any

import torch
from torch import Tensor, nn

from choir.networks.confidence import Calibration, Evidence, confidence
from choir.networks.general import Finding, GeneralChoir, missing
from choir.networks.loading import frozen_orienter
from vncore.errors import InputError
from vncore.network import Network
from vncore.precision import full_precision
from vncore.protocols import Orientation, Recognition

_WHOLE = 0.12
"""Specialists know whole shapes only, so they are not asked about a cloud of which more is `missing`."""


class ChoirPanel(Network):
    """Only the calibration is trained.

    Args:
        general: A `GeneralChoir`, or its checkpoint. It finds the frame, and says what the object is.
        specialists: By kind, a shipped orienter's name or a checkpoint. A `ScoredChoir` gives a second opinion on the
            24 poses. A `GeneralChoir` searches anew, as it must where the rival pose is no cube rotation away.
        trust: A second opinion's share of the log-probabilities.
    """

    def __init__(
        self, general: Network | str, specialists: dict[str, Network | str] | None = None, trust: float = 0.5
    ) -> None:
        super().__init__()
        self.general, self.trust = frozen_orienter(general), trust
        if not isinstance(self.general.network, GeneralChoir):
            raise InputError(f"general must be a GeneralChoir, not a {type(self.general.network).__name__}")
        if not 0 <= trust < 1:
            raise InputError(f"trust must be at least 0 and below 1, not {trust}")
        parts = {kind: frozen_orienter(specialist) for kind, specialist in (specialists or {}).items()}
        self.specialists: Any = nn.ModuleDict(parts)
        self.init_args |= {
            "general": self.general.network,
            "specialists": {kind: part.network for kind, part in parts.items()},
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
        kinds, is_whole = general.names(finding.verdict), (missing(finding.verdict) < _WHOLE).tolist()
        for kind, specialist in self.specialists.items():
            if rows := [row for row, name in enumerate(kinds) if name == kind and is_whole[row]]:
                self._consult(specialist.network, finding, rows, None if up is None else up[rows])
        return general.conclude(finding)

    def _consult(self, specialist: Any, finding: Finding, rows: list[int], up: Tensor | None) -> None:
        """Change these rows of the finding. The kind and the whole object's centre stay the general orienter's."""
        frames, verdict = finding.frames[rows], finding.verdict
        if isinstance(specialist, GeneralChoir):
            own = specialist.examine(finding.points[rows], up)
            finding.poses[rows], verdict.level[rows] = own.poses, own.verdict.level
            verdict.log_probabilities[rows] = own.verdict.log_probabilities
        else:
            opinion = self.trust * specialist.pose_scores(finding.clouds[rows], frames)
            scores = (1 - self.trust) * verdict.log_probabilities[rows] + opinion
            verdict.log_probabilities[rows] = scores.log_softmax(1)
