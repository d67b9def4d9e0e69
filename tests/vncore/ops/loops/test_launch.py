import math
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from vncore.neighbors import nearest_neighbors
from vncore.ops import loops
from vncore.ops.loops import launch
from vncore.ops.loops.language import WIDTH, Lanes


@launch.loop
def roots(task, values, results):
    numbers = values[task, Lanes()]
    results[0, task, Lanes()], results[1, task, Lanes()] = numbers.rsqrt(), numbers.reciprocal()


def test_estimates_are_as_good_as_float32_and_keep_nan():
    values, results = torch.logspace(-12, 12, 100 * WIDTH).view(WIDTH, 100).T, torch.empty(2, 100, WIDTH)
    values[0, 0] = math.nan
    roots(100, values, results)
    torch.testing.assert_close(results, torch.stack([values.rsqrt(), 1 / values]), rtol=5e-7, atol=0, equal_nan=True)


def test_these_tests_notice_a_read_outside_a_tensor(strayed):
    roots(2, torch.ones(2, WIDTH)[:1], torch.empty(2, 2, WIDTH))
    assert strayed.value
    strayed.value = 0


def test_a_tensor_elsewhere_is_refused():
    with pytest.raises(RuntimeError, match="one is on meta"):
        roots(1, torch.ones(1, WIDTH, device="meta"), torch.empty(2, 1, WIDTH))


def test_python_cannot_branch_on_a_value():
    with pytest.raises(TypeError, match="`when`"):
        launch.loop(lambda task: task < 1 or None)(1)


def test_threads_build_and_run_side_by_side():
    points = torch.randn(2, 200, 5)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda k: nearest_neighbors(points, points, k).indices[..., :2], [2, 7, 2, 7]))
    assert all(torch.equal(rows, torch.cdist(points, points).topk(2, largest=False).indices) for rows in found)


def test_torch_takes_over_where_no_machine_code_can_be_made(monkeypatch):
    def refuse(_):
        raise OSError("cannot allocate executable memory")

    monkeypatch.setattr(launch, "_machine_code", refuse)
    monkeypatch.setattr(loops, "_can_build", loops._can_build.__wrapped__)
    points = torch.randn(1, 9, 3)
    assert not loops.usable(points)
    assert torch.equal(nearest_neighbors(points, points, 1).indices.flatten(), torch.arange(9))


def test_loops_take_float32_unless_they_are_turned_off(monkeypatch):
    assert loops.usable(torch.ones(1)) and not loops.usable(torch.ones(1).double())
    monkeypatch.setenv("VNCORE_KERNELS", "0")
    assert not loops.usable(torch.ones(1))
