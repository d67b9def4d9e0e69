"""A loss for the paper's CHOIR network that still pulls on a flipped shape."""

from typing import Any

import torch
from torch import Tensor

from choir.losses.pair import in_stored_pose
from choir.networks.equivariant import Axes, Choir
from vncore.batches import Batch
from vncore.ops.constants import constant
from vncore.precision import full_precision, uncompiled
from vncore.rotations import gram_schmidt, rotvec_to_matrix
from vncore.training.loss import Loss

_HALF_TURNS = ((1.0, -1.0, -1.0), (-1.0, 1.0, -1.0), (-1.0, -1.0, 1.0))


class AxesLoss(Loss):
    """Regresses the hypothesis and the result on the axes of training shapes that are aligned with each other.

    A distance between rotations has no slope at a half turn. One between vectors that are not yet of unit length has.
    The hypothesis is soon right on every training shape, so it is made wrong for the residual to learn from.

    Args:
        hypothesis: Weight of the hypothesis's squared error.
        rotation: Weight of the distance between the finished rotation and the true one, which makes it exact.
        flipped: The share of hypotheses that get a half turn about one of the shape's axes.
        wobble: The largest standard deviation, in radians an axis, of a further turn that all get.
    """

    def __init__(
        self, hypothesis: float = 0.5, rotation: float = 0.3, flipped: float = 0.3, wobble: float = 0.25
    ) -> None:
        self.hypothesis, self.rotation, self.flipped, self.wobble = hypothesis, rotation, flipped, wobble

    def accepts(self, network: Any) -> bool:
        return isinstance(network, Choir)

    def __call__(self, network: Choir, batch: Batch) -> dict[str, Tensor]:
        axes = network.axes(batch["points"], self._mistakes(batch["rotation"], batch) if network.training else None)
        return self._terms(network, axes, batch["rotation"])

    @full_precision
    def _terms(self, network: Choir, axes: Axes, rotation: Tensor) -> dict[str, Tensor]:
        hypothesis, final = (in_stored_pose(rows, rotation) for rows in axes)
        poses, identity = gram_schmidt(*final.unbind(1)), torch.eye(3, dtype=final.dtype, device=final.device)
        if network.training:
            network.track_frame(poses)
        return {
            "hypothesis": self.hypothesis * (hypothesis - identity[:2]).square().sum((1, 2)).mean(),
            "axes": (final - identity[:2]).square().sum((1, 2)).mean(),
            "rotation": self.rotation * (poses - identity).norm(dim=(1, 2)).mean(),
        }

    @uncompiled
    @full_precision
    def _mistakes(self, rotation: Tensor, batch: Batch) -> Tensor:
        generator = torch.Generator(rotation.device).manual_seed(batch["seed"])
        lots, axes, sizes = torch.rand(3, len(rotation), generator=generator, device=rotation.device)
        signs = constant(_HALF_TURNS, rotation)[(3 * axes).long()].where(lots[:, None] < self.flipped, 1)
        turns = self.wobble * sizes[:, None] * torch.randn(signs.shape, generator=generator, device=rotation.device)
        return rotation.mT @ (signs[..., None] * rotvec_to_matrix(turns).to(rotation.dtype)) @ rotation
