"""Time and peak memory of one piece of work."""

import ctypes
import gc
import os
import platform
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

ROOT = Path(__file__).resolve().parents[1]
SIZES = ("small", "usual", "large")
_ENOUGH_SECONDS = 0.3
_LONG_SECONDS = 3.0


class Measurement(NamedTuple):
    seconds: float
    peak_bytes: int | None = None


class Row(NamedTuple):
    work: str
    ours: Measurement
    baseline: Measurement | None = None
    floor_bytes: int | None = None
    """What the work cannot avoid reading from and writing to memory."""


def cpu_time() -> float:
    """Of this process, and of the commands that it has waited for."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def memory_status(field: str, process: int | str = "self") -> int | None:
    """Bytes of a field such as VmHWM, on Linux, while the process lives."""
    try:
        found = re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{process}/status").read_text())
    except OSError:
        return None
    return 1024 * int(found[1]) if found else None


@dataclass
class Setting:
    device: torch.device
    size: str = "usual"
    clouds: int | None = None
    clock: Callable[[], float] = time.perf_counter

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    def by_size[Value](self, *values: Value) -> Value:
        return values[SIZES.index(self.size)]

    def points(self, usual: int = 2048) -> int:
        return self.by_size(usual // 8, usual, 10 * usual)

    def batch(self, cpu: int, gpu: int, large_on_cpu: int = 1) -> int:
        return self.clouds or (gpu if self.on_gpu else self.by_size(cpu, cpu, large_on_cpu))

    def now(self) -> float:
        if self.on_gpu:
            torch.cuda.synchronize(self.device)
        return self.clock()

    def seconds(self, work: Callable[[], object]) -> float:
        start = self.now()
        work()
        return self.now() - start

    def measure(self, work: Callable[[], object], warm: bool = False) -> Measurement:
        """The best of several runs, and how far memory rose. On a CPU, long work runs once unless it must be `warm`."""
        if self.on_gpu or warm:
            work()  # compiles
        before = self._reset_peak()
        times = [self.seconds(work)]
        peak = torch.cuda.max_memory_allocated(self.device) if self.on_gpu else memory_status("VmHWM")
        # The first runs also fault in their memory.
        once = not warm and not self.on_gpu and times[0] > _LONG_SECONDS
        while not once and (len(times) < 2 + (sum(times) < 2 * _LONG_SECONDS) or sum(times) < _ENOUGH_SECONDS):
            times.append(self.seconds(work))
        return Measurement(min(times), None if peak is None or before is None else max(peak - before, 0))

    def measure_literal(self, work: Callable[[], object], repeats: float = 1) -> Measurement | None:
        """The time of `repeats` such runs; nothing where the literal formulation outgrows the memory."""
        if self.size == "large" and not self.on_gpu:
            return None
        try:
            seconds, peak = self.measure(work, warm=True)
        except torch.OutOfMemoryError:
            return None
        return Measurement(seconds * repeats, peak)

    def _reset_peak(self) -> int | None:
        gc.collect()
        if self.on_gpu:
            torch.cuda.reset_peak_memory_stats(self.device)
            return torch.cuda.memory_allocated(self.device)
        if platform.libc_ver()[0] != "glibc":
            return None
        ctypes.CDLL("libc.so.6").malloc_trim(0)
        try:
            Path("/proc/self/clear_refs").write_text("5")
        except OSError:
            return None
        return memory_status("VmRSS")


def total_bytes(tensors: Iterable[Tensor]) -> int:
    return sum(tensor.nbytes for tensor in tensors)


def saved_bytes(forward: Callable[[], object]) -> int:
    """How much `forward` keeps for the backward pass."""
    storages = {}

    def note(tensor: Tensor) -> Tensor:
        storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        forward()
    return sum(storages.values())


def bandwidth(setting: Setting) -> float:
    """Bytes read plus written in a second, by a copy far larger than the caches."""
    source, target = torch.ones(2, 1 << 26, device=setting.device)
    return 2 * source.nbytes / setting.measure(lambda: target.copy_(source)).seconds
