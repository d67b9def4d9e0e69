"""Triton chooses between its interpreter and its compiler when it is imported, so the checks get their own process."""

import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch

from tests.literal.compare import cloud
from vncore.edge_conv import VNDGCNN
from vncore.ops import assignment, kernels

triton = pytest.importorskip("triton", reason="the kernels need Triton: pip install triton")


def run_checks(interpret):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "--noconftest",
        Path(__file__).with_name("checks.py"),
    ]
    run = subprocess.run(command, env={**os.environ, "TRITON_INTERPRET": interpret}, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.skipif(triton.__version__.startswith("3.6"), reason="Triton 3.6's interpreter fails with NumPy 2.4")
def test_in_the_interpreter():
    run_checks("1")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_a_gpu():
    run_checks("0")


def test_every_launch_compiles_for_an_h100(monkeypatch):
    """The interpreter does not check types across loops and branches. This takes the launches' real arguments."""
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    types = {torch.float32: "*fp32", torch.int64: "*i64"}
    launches = {}

    def record(kernel, *arguments, grid, warmup, num_warps=4, **constants):
        values = dict(zip(kernel.arg_names, arguments, strict=False))
        # As at run time, an argument of 1 becomes a constant.
        constants |= {name: 1 for name, value in values.items() if isinstance(value, int) and value == 1}
        signature = {name: types[value.dtype] if torch.is_tensor(value) else "i32" for name, value in values.items()}
        signature |= dict.fromkeys(constants, "constexpr")
        launches[kernel.__name__, str(constants)] = ASTSource(kernel, signature, constants), {"num_warps": num_warps}
        if kernel.__name__ == "_search":
            values["found"].zero_()

    monkeypatch.setattr(triton.JITFunction, "run", record)
    monkeypatch.setattr(kernels, "usable", lambda values: True)
    points = cloud(2, 40, 3, dtype=torch.float32)
    for encoder in VNDGCNN([4, 5], 6, 30), VNDGCNN([1, 1], 1, 1, batch_norm=False):
        encoder(points[..., None]).sum().backward()
    for squared, count in (False, 40), (True, 1):
        assignment.auction(points[:, :count], points[:, :count], squared)
    assert {name for name, _ in launches} == {"_search", "_bid", "_length_sums", "_edge_sums", "_gradients"}
    for source, options in launches.values():
        assert triton.compile(source, GPUTarget("cuda", 90, 32), options).asm["cubin"]


def test_the_kernels_can_be_turned_off(monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    assert kernels.usable(torch.zeros(1)) and not kernels.usable(torch.zeros(1, dtype=torch.float64))
    monkeypatch.setenv("VNCORE_KERNELS", "0")
    assert not kernels.usable(torch.zeros(1))


@pytest.mark.parametrize("capability, works", [((6, 1), False), ((7, 0), True)])
def test_old_cards_take_the_torch_path(capability, works, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda card: capability)
    monkeypatch.setattr(kernels.shutil, "which", lambda name: name)
    monkeypatch.setattr("triton.runtime.driver", Mock())
    assert kernels.triton_works.__wrapped__() is works


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_missing_driver_is_noticed():
    assert not kernels.triton_works()
