"""The loader of batches that are made whole, each from its key."""

import multiprocessing
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset

from vncore.batches import Batch

from .sampling import StepSampler


class BatchLoader:
    """Not a `DataLoader` itself: Lightning would give that a distributed sampler, and ask for idle workers."""

    def __init__(self, batches: Dataset[Batch], workers: int, sampler: StepSampler | None = None) -> None:
        self.dataset, self.sampler, self.batch_sampler = batches, sampler, None
        if workers:
            # Otherwise each worker imports torch and Lightning anew, which takes longer than a short epoch.
            multiprocessing.set_forkserver_preload(["__main__", __name__])
        # From pinned memory a batch is copied to the GPU without blocking.
        self.loader = DataLoader(
            batches, None, sampler=sampler, num_workers=workers, pin_memory=torch.cuda.is_available()
        )

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[Batch]:
        return iter(self.loader)

    def state_dict(self) -> dict[str, Any]:
        """It can resume inside an epoch, and needs no state for that: the trainer's counters give the next key."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass
