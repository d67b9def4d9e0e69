"""The base of every loss."""

from abc import ABC, abstractmethod
from typing import Any

from torch import Tensor

from vncore.batches import Batch


class Loss(ABC):
    @abstractmethod
    def __call__(self, network: Any, batch: Batch) -> dict[str, Tensor]:
        """The weighted terms by name. Their sum is minimised, and each is logged."""

    def accepts(self, network: Any) -> bool:
        """Whether this loss can train `network`."""
        return True
