"""`--import`, for a checkpoint of a user's own network."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from choir.__main__ import main as choir_main
from rist.__main__ import main as rist_main
from tests.user_shapes import chair_cloud
from vncore.store.checkpoints import FORMAT, KEY

SOURCE = """
from pathlib import Path

from tests.user_shapes import SkewAxes
from vncore.network import Network

Path("imported").touch()


class Mine(Network):
    orient, encode, correspond = SkewAxes.orient, SkewAxes.encode, SkewAxes.correspond
"""


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    np.save("a.npy", chair_cloud(200)[0])


def save_checkpoint(program, module):
    Path(f"{module}.py").write_text(SOURCE)
    config = {"model": {"network": {"class_path": f"{module}.Mine", "init_args": {}}}}
    header = {"format": FORMAT, "program": program, "config": config}
    torch.save({KEY: header, "state_dict": {}, "global_step": 0}, "mine.ckpt")


def test_choir_orient_imports_only_what_is_named(capsys):
    save_checkpoint("choir", "own_orienter")
    sys.path.insert(0, str(Path.cwd()))
    command = ["orient", "a.npy", "--model", "mine.ckpt", "-o", "out"]
    assert choir_main(command) == 1
    assert "--import" in capsys.readouterr().err and not Path("imported").exists()
    assert choir_main([*command, "--import", "own_orienter"]) == 0
    assert json.loads(Path("out/rotations.json").read_text())["shapes"][0]["confidence"] == 0.75

    Path("own_orienter.py").write_text(SOURCE + "\n# changed\n")
    assert choir_main([*command, "--import", "own_orienter"]) == 1
    assert "pass --overwrite" in capsys.readouterr().err


def test_rist_match_takes_a_file():
    save_checkpoint("rist", "own_matcher")
    options = ["--model", "mine.ckpt", "--import", "own_matcher.py", "-o", "out"]
    assert rist_main(["match", "a.npy", "a.npy", *options]) == 0
    assert np.loadtxt("out/a.npy.matches.csv", delimiter=",", skiprows=1, usecols=1).tolist() == list(range(200))


def test_a_missing_module_gets_one_line(capsys):
    assert choir_main(["orient", "a.npy", "--import", "absent_module", "-o", "out"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "--import absent_module: ModuleNotFoundError" in line
