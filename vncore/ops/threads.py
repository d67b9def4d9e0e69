"""Independent pieces of work side by side. Their operations are too small for torch to spread one over the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import torch

_MOST_WORKERS = 4
"""More would mostly wait for Python's global lock. Further cores are shared out within each worker's operations."""


def infer_in_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], device: torch.device
) -> Iterator[Result]:
    """`map(work, items)` without gradients, in order. On the CPU it uses as many cores as torch was given."""
    threads = torch.get_num_threads()
    workers = min(threads, _MOST_WORKERS) if device.type == "cpu" else 1
    # Each thread has its own modes.
    inference = torch.is_inference_mode_enabled()
    autocast = torch.get_autocast_dtype(device.type), torch.is_autocast_enabled(device.type)

    def run(item: Item) -> Result:
        with torch.inference_mode(inference), torch.no_grad(), torch.autocast(device.type, *autocast):
            return work(item)

    if workers == 1:
        yield from map(run, items)
        return
    torch.set_num_threads(threads // workers)
    try:
        with ThreadPoolExecutor(workers) as pool:
            started: deque[Future[Result]] = deque()
            for item in items:
                started.append(pool.submit(run, item))
                # `Executor.map` would take all items at once, and hold all their results.
                if len(started) > 2 * workers:
                    yield started.popleft().result()
            yield from (future.result() for future in started)
    finally:
        torch.set_num_threads(threads)
