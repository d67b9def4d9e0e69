"""The base of every loss."""

from abc import ABC, abstractmethod
from typing import Any

from torch import Tensor

from vncore.batches import Batch
from vncore.registry import Registered


class Loss(Registered, ABC):
    @abstractmethod
    def __call__(self, network: Any, batch: Batch) -> dict[str, Tensor]:
        """The weighted terms by name. Their sum is minimised, and each is logged."""

    def accepts(self, network: Any) -> bool:
        """Whether this loss can train `network`."""
        return True

    def prepare(self, network: Any) -> None:
        """Called once with the network that this loss will train, for instance to thaw a frozen part."""
