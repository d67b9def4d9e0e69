"""What a user gets from pip, and what importing costs."""

import os
import subprocess
import sys
import sysconfig

import pytest

from tests.commands import BRIEF, ROOT


def run(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.slow
def test_loading_a_model_imports_no_training_or_plotting_library():
    code = "import sys, rist, choir; rist.load(); choir.load(); print(*sys.modules, end='')"
    loaded = set(run(sys.executable, "-c", code).split())
    assert "rist.networks.oriented" in loaded
    assert not loaded & {"lightning", "wandb", "matplotlib", "torchmetrics", "vncore.datamodules", "vncore.callbacks"}


def own_packages(folder):
    """A project with packages of the names that ours have in the repository. One has no `__init__.py`."""
    for name in ("callbacks", "datamodules"):
        (folder / name).mkdir()
    (folder / "datamodules" / "__init__.py").touch()
    (folder / "callbacks" / "mine.py").write_text(
        "from lightning.pytorch import Callback\n"
        "class Greet(Callback):\n    def on_fit_end(self, *_): print('mine ran')"
    )


def test_the_wheel_trains_the_demo_beside_a_users_own_callbacks_and_datamodules(tmp_path):
    site = tmp_path / "site"
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    install = ["install", "--no-deps", "--no-index", "--no-compile", "--target", site, *tmp_path.glob("*.whl")]
    run(sys.executable, "-m", "pip", *install)
    own_packages(tmp_path)
    path = os.pathsep.join([str(tmp_path), str(site), sysconfig.get_path("purelib")])
    args = ["fit", "--config=rist_demo", *BRIEF, "--trainer.callbacks=callbacks.mine.Greet"]
    # `-S` keeps an editable install's checkout off the path.
    output = run(
        sys.executable, "-S", site / "bin" / "rist", *args, cwd=tmp_path, env={**os.environ, "PYTHONPATH": path}
    )
    assert "iou" in output
    assert "mine ran" in output

    assert not {"callbacks", "datamodules"} & {path.name for path in site.iterdir()}
    for program in ("rist", "choir"):
        assert {path.name for path in (site / program / "models").iterdir()} == {
            path.name for path in (ROOT / program / "models").iterdir()
        }
        assert "non-commercial" in (site / program / "models" / "TERMS.md").read_text()
        assert (site / program / "py.typed").is_file()
    assert sum(path.stat().st_size for path in site.glob("*/models/*.ckpt")) <= 40e6
    (metadata,) = site.glob("*.dist-info/METADATA")
    assert "License-Expression: MIT AND LicenseRef-Noncommercial-Weights" in metadata.read_text(encoding="utf-8")
