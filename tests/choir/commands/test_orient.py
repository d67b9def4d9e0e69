import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import choir
from choir.__main__ import main
from choir.commands import orient as orient_command
from tests.user_shapes import TURN, SkewAxes, chair_cloud, save
from vncore.io import read_shape
from vncore.io.formats.arrays import ArrayFile

POINTS = chair_cloud(200)[0]
REPORTS = {"rotations.json", "report.html", "report.png", ".rist-choir"}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(choir, "load", lambda name, device: choir.OrientModel(SkewAxes(), device))
    for folder in ("a", "b"):
        Path(folder).mkdir()
    save(Path("a/scan.npy"), POINTS)
    save(Path("b/scan.npy"), POINTS @ TURN)


def orient(*args):
    return main(["orient", *args])


def summary(folder="out"):
    return json.loads(Path(folder, "rotations.json").read_text())


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_the_summary_gives_the_transform_of_each_file():
    assert orient("a/scan.npy", "--up", "Z", str(save(Path("chair.obj"))), "--output", "out") == 0
    for entry in summary()["shapes"]:
        points, upright = read_shape(entry["input"]).points, read_shape(Path("out", *entry["outputs"])).points
        np.testing.assert_allclose((points - entry["center"]) @ np.transpose(entry["rotation"]), upright, atol=1e-7)
        np.testing.assert_allclose(np.insert(points, 3, 1, 1) @ np.transpose(entry["matrix"][:3]), upright, atol=1e-7)
        assert (entry["confidence"], entry["runners_up"][0]["probability"]) == (0.75, 0.25)
        assert np.ptp(upright, axis=0).argsort().tolist() == [1, 2, 0]
    assert len(summary()["shapes"]) == 2 and Image.open("out/report.png").width == 640


def test_equal_names_do_not_collide():
    save(Path("scan-2.npy"), POINTS)
    assert orient("a", "b/scan.npy", "scan-2.npy", "a/../a/scan.npy", "-o", "out") == 0
    assert [entry["outputs"] for entry in summary()["shapes"]] == [["scan.npy"], ["scan-3.npy"], ["scan-2.npy"]]


def test_a_folder_keeps_its_tree_and_skips_hidden_files_and_results():
    Path("a/._scan.npy").write_text("left by macOS")
    for _ in range(2):
        assert orient(".", "-o", "out", "--overwrite") == 0
        assert [entry["outputs"] for entry in summary()["shapes"]] == [["a/scan.npy"], ["b/scan.npy"]]


def test_a_bad_file_is_reported_and_the_rest_go_on(capsys):
    Path("cut.ply").write_text("ply\n")
    assert orient("cut.ply", "absent.obj", "a", "-o", "out") == 1
    errors = capsys.readouterr().err.splitlines()
    assert len(errors) == 2 and "cut.ply" in errors[0] and "absent.obj: no such file" in errors[1]
    assert {path.name for path in Path("out").iterdir()} == {"scan.npy", *REPORTS}
    assert [entry["input"] for entry in summary()["failed"]] == ["cut.ply", "absent.obj"]


def test_a_mistake_is_refused_before_torch_loads():
    code = "import sys; from choir.__main__ import main; main(['orient', 'a', '-o', 'b/scan.npy']); print(*sys.modules)"
    environment = os.environ | {"PYTHONPATH": str(Path(choir.__file__).parents[1])}
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment)
    assert "takes a folder" in result.stderr and "torch" not in result.stdout.split()


def test_a_table_that_is_passed_over_is_named(capsys):
    np.savetxt("a/flat.txt", POINTS[:, :2])
    assert orient("a", "-o", "out") == 0
    assert "left out, as it holds no cloud: " + str(Path("a/flat.txt")) in capsys.readouterr().err


def test_an_original_in_the_output_folder_is_never_replaced(capsys):
    Path("a/chairs").mkdir()
    save(Path("a/chairs/scan.npy"), POINTS @ TURN)
    before = contents()
    assert orient("a", "-o", "a/chairs", "--overwrite") == 1
    assert "is never overwritten" in capsys.readouterr().err and contents() == before


@pytest.mark.parametrize("words", [["-z"], ["0,0,-9.8"], ["0", "0", "-1e-3"]])
def test_gravity_ends_up_pointing_down(words):
    assert orient("--gravity", *words, "b", "-o", "out") == 0
    np.testing.assert_allclose(np.array(summary()["shapes"][0]["rotation"]) @ [0, 0, -1], [0, -1, 0], atol=1e-6)


def test_a_gravity_of_nothing_is_refused(capsys):
    with pytest.raises(SystemExit):
        orient("a", "--gravity", "0,0,0", "-o", "out")
    assert "is not a direction" in capsys.readouterr().err


def test_doubtful_shapes_are_counted_and_may_be_kept_until_one_is_chosen(monkeypatch, capsys):
    monkeypatch.setattr("choir.api.DOUBTFUL", 0.8)
    assert orient("a", "-o", "out", "--doubtful", "keep") == 0
    (entry,) = summary()["shapes"]
    assert "1 of 1 done, 1 doubtful" in capsys.readouterr().out and entry["doubtful"] and entry["kind"] is None
    assert entry["matrix"] == np.eye(4).tolist() and (np.load("out/scan.npy") == POINTS).all()
    write_choices(entry["runners_up"][0]["rotation"])
    assert orient("a", "-o", "out", "--doubtful", "keep", "--choose", "choices.json") == 0
    assert "0 doubtful" in capsys.readouterr().out
    assert summary()["shapes"][0]["rotation"] == entry["runners_up"][0]["rotation"]


def write_choices(rotation, **more):
    Path("choices.json").write_text(
        json.dumps({"up": "y", "choices": [{"name": "scan.npy", "rotation": rotation, **more}]})
    )


@pytest.mark.parametrize("is_a_runner_up", [True, False])
def test_a_choice_replaces_one_pose_and_lasts(is_a_runner_up):
    orient("a", "b", "-o", "out")
    first, other = summary()["shapes"]
    rotation = first["runners_up"][0]["rotation"] if is_a_runner_up else TURN.round(4).tolist()
    write_choices(rotation)
    for options in (["--choose", "choices.json"], []):
        assert orient("a", "b", "-o", "out", *options) == 0
        chosen, unchanged = summary()["shapes"]
        assert unchanged == other and chosen["chosen"] and not chosen["doubtful"]
        assert (
            chosen["confidence"] == 0.25 * is_a_runner_up and chosen["runners_up"][0]["rotation"] == first["rotation"]
        )
        np.testing.assert_allclose(chosen["rotation"], rotation, atol=1e-4)
        expected = (POINTS - chosen["center"]) @ np.transpose(chosen["rotation"])
        np.testing.assert_allclose(np.load("out/scan.npy"), expected, atol=1e-12)


def test_choices_for_another_up_axis_are_refused(capsys):
    write_choices(np.eye(3).tolist())
    assert orient("a", "-o", "out", "--up", "z", "--choose", "choices.json") == 1
    assert "chosen with --up y" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("rotation", "more", "cause"),
    [
        ((-np.eye(3)).tolist(), {}, "is not a rotation"),
        ("left", {}, "is not a file of choices"),
        (np.eye(3).tolist(), {"name": "other.npy"}, "names none of these shapes"),
        (np.eye(3).tolist(), {"sha256": "0" * 64}, "has changed since its pose was chosen"),
    ],
)
def test_a_choice_that_does_not_fit_is_refused(capsys, rotation, more, cause):
    write_choices(rotation, **more)
    assert orient("a", "-o", "out", "--choose", "choices.json") == 1
    assert cause in capsys.readouterr().err and not Path("out").exists()


def test_wildcards_are_expanded_and_columns_reach_the_reader():
    for name in ("one.txt", "two.txt"):
        np.savetxt(name, np.column_stack([POINTS[:, 0] ** 2, POINTS]))
    assert orient("*.txt", "--columns", "time,x,y,z", "-o", "out") == 0
    assert [entry["input"] for entry in summary()["shapes"]] == ["one.txt", "two.txt"]
    np.testing.assert_allclose(summary()["shapes"][0]["center"], POINTS.mean(0), atol=1e-9)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["a/scan.npy", "-o", "a", "--overwrite"], "is an input"),
        (["a", "-o", "link", "--overwrite"], "is an input"),
        (["b", "-o", "out"], "pass --overwrite"),
        (["b", "-o", "a", "--overwrite"], "is never overwritten"),
        (["a", "-o", "b/scan.npy"], "takes a folder"),
        (["a", "-o", "b/scan.npy/out"], "cannot write"),
        (["empty", "-o", "new"], "holds no shape files"),
    ],
)
def test_nothing_is_lost(capsys, args, cause):
    Path("link").symlink_to("a")
    Path("empty").mkdir()
    orient("a", "-o", "out")
    before = contents()
    assert orient(*args) == 1
    assert cause in capsys.readouterr().err and contents() == before


def test_an_interrupt_leaves_whole_files_and_their_record(monkeypatch):
    write = ArrayFile.write_moved

    def interrupted(self, destination, motion):
        write(self, destination, motion)
        if destination.name == "scan-2.npy":
            raise KeyboardInterrupt

    monkeypatch.setattr(ArrayFile, "write_moved", interrupted)
    with pytest.raises(KeyboardInterrupt):
        orient_command.main(["a", "b", "-o", "out"])
    assert {path.name for path in Path("out").iterdir()} == {"scan.npy", *REPORTS}
    assert len(summary()["shapes"]) == 1
