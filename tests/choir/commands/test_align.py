import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from choir.__main__ import main
from tests.tiny_data import tiny_shape
from vncore.io import read_shape
from vncore.rotations import angle_between

TURNS = Rotation.random(5, random_state=0).as_matrix()


@pytest.fixture(autouse=True)
def planes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("planes").mkdir()
    for number, turn in enumerate(TURNS):
        np.save(f"planes/{number}.npy", 40 * tiny_shape("airplane", str(number)).points @ turn + 1e6)


def align(*args):
    return main(["align", *args])


def summary(folder="out"):
    return json.loads(Path(folder, "rotations.json").read_text())


def test_every_file_is_written_in_the_pose_of_the_one_named():
    assert align("planes", "--like", "planes/2.npy", "--output", "out") == 0
    entries = summary()["shapes"]
    net = torch.tensor(np.array([entry["rotation"] for entry in entries]) @ TURNS.transpose(0, 2, 1))
    assert angle_between(net, torch.tensor(TURNS[2].T)).max() < 6
    assert entries[2]["rotation"] == pytest.approx(np.eye(3), abs=1e-3)
    for entry in entries:
        given, written = read_shape(entry["input"]).points, read_shape(Path("out", *entry["outputs"])).points
        assert (given - entry["center"]) @ np.transpose(entry["rotation"]) == pytest.approx(written, abs=1e-7)
        assert len(entry["runners_up"]) == 3 and not entry["doubtful"]
    assert Path("out/report.html").is_file()


def test_a_bad_file_fails_alone_and_a_foreign_shape_is_flagged(capsys):
    Path("planes/broken.ply").write_text("ply\n")
    np.save("planes/chair.npy", tiny_shape("chair", "0").points)
    assert align("planes", "--output", "out") == 1
    assert "chair.npy is unlike the other shapes" in capsys.readouterr().err
    flagged = [(entry["misfit"], entry["doubtful"]) for entry in summary()["shapes"]]
    assert flagged == [(False, False)] * 5 + [(True, True)]
    assert "broken.ply" in json.dumps(summary()["failed"])


def test_results_depend_on_the_whole_set_and_not_on_its_order(capsys):
    files = [f"planes/{number}.npy" for number in range(4)]
    assert align(*files, "--output", "out") == align(*files[::-1], "--output", "reversed") == 0
    assert summary()["shapes"] == summary("reversed")["shapes"][::-1]
    assert align(*files, "--output", "out") == 0
    assert "4 unchanged" in capsys.readouterr().out
    assert align("planes", "--output", "out") == 1
    assert "--overwrite" in capsys.readouterr().err


def test_a_missing_reference_stops_the_run_before_anything_is_written(capsys):
    assert align("planes", "--like", "absent.ply", "--output", "out") == 1
    assert "absent.ply" in capsys.readouterr().err
    assert not list(Path().glob("out/*.npy"))


def test_the_guide_runs():
    guide = (Path(__file__).parents[3] / "docs" / "align.md").read_text(encoding="utf-8")
    command, code = re.findall(r"^```\w+\n(.*?)^```", guide, re.DOTALL | re.MULTILINE)
    Path("planes").rename("brackets")
    assert main(command.split()[1:]) == 0
    exec(code, names := {})
    assert names["aligned"] == pytest.approx(np.load("aligned/1.npy"), abs=3)
