"""Work on several files at once, with the same results as one after another."""

import itertools
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from typing import Any

import torch

from vncore.errors import InputError

MAX_DEFAULT_WORKERS = 8
"""Each worker holds a whole file in memory."""
QUEUED_PER_WORKER = 4
CAN_FORK = sys.platform == "linux"

_forked_task: Callable[[int], Any]


@contextmanager
def working_through[Outcome](
    task: Callable[[int], Outcome], count: int, workers: int | None = None, device: str = "cpu"
) -> Iterator[Iterator[Outcome]]:
    """`task(0)` to `task(count - 1)`, in that order. Leaving the block stops the work.

    On Linux and the CPU the workers are forked, so they share the loaded model, and outcomes must be picklable.
    Elsewhere forking is unsafe, and they are threads.
    """
    threads = torch.get_num_threads()
    workers = min(workers or min(threads, MAX_DEFAULT_WORKERS), count)
    # Clouds this small gain little from torch's threads, and a sum's last digit depends on their number.
    torch.set_num_threads(1)
    try:
        if workers <= 1:
            yield map(task, range(count))
        elif CAN_FORK and str(device) == "cpu":
            with _forked(task, workers) as executor:
                yield _in_order(executor, _run_forked_task, count, workers)
        else:
            executor = ThreadPoolExecutor(workers)
            try:
                yield _in_order(executor, task, count, workers)
            finally:
                executor.shutdown(cancel_futures=True)
    except BrokenExecutor as error:
        raise InputError("a worker was killed, most likely for lack of memory; continue with --workers 1") from error
    finally:
        torch.set_num_threads(threads)


def _in_order[Outcome](
    executor: Executor, task: Callable[[int], Outcome], count: int, workers: int
) -> Iterator[Outcome]:
    futures: Iterator[Future[Outcome]] = (executor.submit(task, number) for number in range(count))
    # Submitted before the first outcome is asked for, so that the fork precedes any thread of the caller's.
    queue = deque(itertools.islice(futures, QUEUED_PER_WORKER * workers))

    def outcomes() -> Iterator[Outcome]:
        while queue:
            yield queue.popleft().result()
            queue.extend(itertools.islice(futures, 1))

    return outcomes()


@contextmanager
def _forked(task: Callable[[int], Any], workers: int) -> Iterator[Executor]:
    """The workers live as long as this process holds a pipe open, so they end with it even if it is killed."""
    context = multiprocessing.get_context("fork")
    watched, held = context.Pipe(duplex=False)
    with ProcessPoolExecutor(workers, context, _start_worker, (task, watched, held)) as executor, watched, held:
        yield executor


def _start_worker(task: Callable[[int], Any], watched: Connection, held: Connection) -> None:
    global _forked_task
    _forked_task = task
    held.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_parent() -> None:
        wait([watched])
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _run_forked_task(number: int) -> Any:
    return _forked_task(number)
