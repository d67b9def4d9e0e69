import threading

import pytest
import torch

from vncore.ops.threads import infer_in_threads

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    assert torch.get_num_threads() == 2
    torch.set_num_threads(before)


def test_work_runs_side_by_side_in_order_and_in_the_callers_modes():
    both = threading.Barrier(2, timeout=60)

    def work(number):
        both.wait()
        return number, torch.get_num_threads(), torch.is_grad_enabled(), (torch.eye(2) @ torch.eye(2)).dtype

    with torch.autocast("cpu", torch.bfloat16):
        results = list(infer_in_threads(work, range(12), CPU))
    assert results == [(number, 1, False, torch.bfloat16) for number in range(12)]


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(infer_in_threads(lambda number: 1 / number, range(50), CPU))
