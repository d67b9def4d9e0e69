"""The loss that trains an orienter and the matcher behind it in one run."""

from typing import Any, cast

from torch import Tensor

import choir.losses  # noqa: F401  (lets a config name the orienter's loss)
from vncore.batches import Batch
from vncore.errors import InputError, require_positive
from vncore.network import Frozen
from vncore.precision import uncompiled
from vncore.training.loss import Loss


class JointLoss(Loss):
    """The terms of two losses that share no weights: both networks learn from the shapes' common pose.

    Args:
        orienter: The loss of the network's `orienter`.
        matcher: The loss of the rest.
        matcher_clouds: How many clouds of a batch the matcher learns from, as whole groups. It needs fewer.
    """

    def __init__(self, orienter: Loss, matcher: Loss, matcher_clouds: int = 16) -> None:
        require_positive(matcher_clouds=matcher_clouds)
        self.orienter, self.matcher, self.matcher_clouds = orienter, matcher, matcher_clouds

    def accepts(self, network: Any) -> bool:
        return isinstance(getattr(network, "orienter", None), Frozen) and self.matcher.accepts(network)

    def prepare(self, network: Any) -> None:
        if not self.orienter.accepts(network.orienter.network):
            kind = type(network.orienter.network).__name__
            raise InputError(
                f"{type(self.orienter).__name__} cannot train {kind}: to keep it as it is, use rist_oriented"
            )
        network.orienter.thaw()

    def __call__(self, network: Any, batch: Batch) -> dict[str, Tensor]:
        return self.orienter(network.orienter.network, batch) | self.matcher(network, self._first_clouds(batch))

    @uncompiled
    def _first_clouds(self, batch: Batch) -> Batch:
        count = self.matcher_clouds
        first = {
            name: values[:count] if isinstance(values, Tensor | list) else values for name, values in batch.items()
        }
        # Where the cut divides a group, a cloud whose partner is lost is paired with the last one kept.
        first["partners"] = batch["partners"][:count].clamp_max(count - 1)
        return cast(Batch, first)
