"""The part segmenter of the paper's section 5.2."""

from typing import Literal

import torch
from torch import Tensor, nn

from choir.networks.dgcnn import DGCNN, InvariantDGCNN, dense
from choir.networks.loading import frozen_orienter
from vncore.errors import InputError, require_positive
from vncore.network import Network
from vncore.ops.constants import constant
from vncore.ops.linear import Linear
from vncore.precision import uncompiled
from vncore.protocols import Orienter

TRUNKS = {"dgcnn": DGCNN, "vn_dgcnn": InvariantDGCNN}


@uncompiled
def _upright(orienter: Orienter, points: Tensor) -> Tensor:
    """An orienter's search takes other steps for each batch, so the compiler would never be done with it."""
    return points @ orienter.orient(points).rotations[:, 0].mT


class PartSegmenter(Network):
    """A DGCNN part segmenter, behind a frozen orienter if one is given.

    Args:
        parts: How many parts each category has, by name.
        orienter: A shipped orienter's name or a checkpoint. Its weights become part of this network's checkpoints.
        trunk: Plain DGCNN, or the rotation-invariant VN-DGCNN.
        width: Width of the edge convolutions. The global feature is 16 times as wide.
        neighbors: A point's neighbours in them.
        support_points: Take neighbours from this many points only. Set it to `data.num_points` if that is under 2,048.
    """

    part_counts: Tensor

    def __init__(
        self,
        parts: dict[str, int],
        orienter: Network | str | None = None,
        trunk: Literal["dgcnn", "vn_dgcnn"] = "dgcnn",
        width: int = 64,
        neighbors: int = 40,
        support_points: int | None = None,
    ) -> None:
        super().__init__()
        require_positive(
            parts=min(parts.values(), default=0), width=width, neighbors=neighbors, support_points=support_points
        )
        self.orienter = None if orienter is None else frozen_orienter(orienter)
        self.init_args["orienter"] = self.orienter and self.orienter.network
        self.names = sorted(parts)
        self.register_buffer("part_counts", torch.tensor([parts[name] for name in self.names]), persistent=False)
        self.trunk = TRUNKS[trunk](width, neighbors, support_points)
        self.summary = dense(3 * width, 16 * width)
        self.category = nn.Embedding(len(parts), 4 * width)
        self.from_summary, self.from_point = Linear(16 * width, 4 * width), dense(3 * width, 4 * width)
        self.head = nn.Sequential(
            dense(4 * width, 4 * width),
            dense(4 * width, 2 * width),
            Linear(2 * width, len(parts) * max(parts.values())),
        )
        self.use_categories(self.names)

    def use_categories(self, names: list[str]) -> None:
        if unknown := [name for name in names if name not in self.names]:
            raise InputError(f"the segmenter has no parts for {unknown[0]}: model.network.parts lists {self.names}")
        self.own_numbers = tuple(self.names.index(name) for name in names)

    def segment(self, points: Tensor, category: Tensor) -> Tensor:
        if self.orienter is not None:
            points = _upright(self.orienter.network, points)
        category = constant(self.own_numbers, category)[category]
        features = self.trunk(points)
        # The first layer of the head takes the shape's summary once, not once a point.
        context = self.from_summary(self.summary(features).amax(1)) + self.category(category)
        hidden = self.from_point[1:](self.from_point[0](features) + context[:, None])
        logits = self.head(hidden).unflatten(-1, (len(self.names), -1))[torch.arange(len(points)), :, category]
        absent = torch.arange(logits.shape[-1], device=points.device) >= self.part_counts[category, None, None]
        return logits.masked_fill(absent, -1e4)
