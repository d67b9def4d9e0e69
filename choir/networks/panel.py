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
        specialists: By kind, a shipped orienter's name or a checkpoint. It gives a second opinion on the 24 poses.
        trust: The specialist's share of the log-probabilities.
    """

    def __init__(
        self, general: Network | str, specialists: dict[str, Network | str] | None = None, trust: float = 0.5
    ) -> None:
        super().__init__()
        self.general, self.trust = frozen_orienter(general), trust
        if not isinstance(self.general.network, GeneralChoir):
            raise InputError(f"general must be a GeneralChoir, not a {type(self.general.network).__name__}")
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
        return general.conclude(self._consulted(general.examine(points, up)))

    def _consulted(self, finding: Finding) -> Finding:
        verdict = finding.verdict
        scores, is_whole = verdict.log_probabilities.clone(), (missing(verdict) < _WHOLE).tolist()
        kinds = self.general.network.names(verdict)
        for kind, specialist in self.specialists.items():
            if rows := [row for row, name in enumerate(kinds) if name == kind and is_whole[row]]:
                opinion = specialist.network.pose_scores(finding.clouds[rows], finding.frames[rows])
                scores[rows] = ((1 - self.trust) * scores[rows] + self.trust * opinion).log_softmax(1)
        return finding._replace(verdict=verdict._replace(log_probabilities=scores))
