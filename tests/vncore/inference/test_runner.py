import subprocess
import sys

import numpy as np
import pytest
import torch

from vncore.errors import InputError
from vncore.inference.runner import NetworkRunner, as_array, as_shape

UNDER_FLOAT64 = """
import torch
torch.set_default_dtype(torch.float64)
import choir, rist
from tests.user_shapes import chair_cloud
points = torch.tensor(chair_cloud(200)[0])
results = []
for dtype in (torch.float64, torch.float32):
    torch.set_default_dtype(dtype)
    results.append((choir.load("chair").orient(points).rotation, rist.load("chair").match(points, points[:99]).points))
    assert torch.get_default_dtype() == dtype
torch.testing.assert_close(*results, atol=1e-4, rtol=0)
"""


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_masked_points_have_no_reading(dtype):
    points = np.ma.masked_equal(np.array([[1, 2, 3], [4, -9999, 6]], dtype), -9999)
    np.testing.assert_array_equal(as_shape(points, "the cloud").points, [[1, 2, 3], [4, np.nan, 6]])


@pytest.mark.parametrize(("values", "filled"), [(np.uint8([3, 4]), [3, -1]), (["leg", "arm"], ["leg", ""])])
def test_masked_labels_are_unlabelled(values, filled):
    assert as_array(np.ma.array(values, mask=[False, True])).tolist() == filled


def test_a_batch_is_refused_by_its_shape():
    with pytest.raises(InputError, match=r"the cloud must be one .* not a batch of shape \(4, 64, 3\)"):
        as_shape(torch.zeros(4, 64, 3), "the cloud")


def test_a_device_without_float64_is_refused_at_once():
    with pytest.raises(InputError, match="'mps': it has no float64"):
        NetworkRunner(torch.nn.Identity(), "mps")


@pytest.mark.slow
def test_the_default_type_changes_no_result(pytestconfig):
    run = subprocess.run(
        [sys.executable, "-c", UNDER_FLOAT64], capture_output=True, text=True, cwd=pytestconfig.rootpath
    )
    assert run.returncode == 0, run.stderr
