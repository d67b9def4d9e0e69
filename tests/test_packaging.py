"""What a user gets from pip, and what importing costs."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.commands import BRIEF

ROOT = Path(__file__).parents[1]
ALLOWED = {
    "vncore": set(),
    "choir": {"vncore"},
    "rist": {"vncore", "choir"},
    "datamodules": {"vncore"},
    "callbacks": {"vncore"},
}


def run(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("package", ALLOWED)
def test_imports_go_one_way(package):
    for path in (ROOT / package).rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
        modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        ours = {module.partition(".")[0] for module in modules} & ALLOWED.keys()
        commands_only = (
            {"datamodules", "callbacks"}
            if path == ROOT / package / "commands" / "training.py" and package != "vncore"
            else set()
        )
        assert ours <= {package, *ALLOWED[package], *commands_only}, path


def test_loading_a_model_imports_no_training_or_plotting_library():
    code = "import sys, rist, choir; rist.load(); choir.load(); print(*sys.modules, end='')"
    loaded = set(run(sys.executable, "-c", code).split())
    assert "rist.networks.oriented" in loaded
    assert not loaded & {"lightning", "wandb", "matplotlib", "torchmetrics", "datamodules", "callbacks"}


def test_the_wheel_trains_the_demo_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, *tmp_path.glob("*.whl"))
    options = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(site)}}
    assert run(sys.executable, "-c", "import vncore; print(vncore.__file__)", **options).startswith(str(site))
    assert "iou" in run(site / "bin" / "rist", "fit", "--config", "rist_demo", *BRIEF, **options)
    models = list(site.glob("*/models/*.ckpt"))
    assert len(models) == 20
    assert sum(path.stat().st_size for path in models) <= 40e6
