import json
from pathlib import Path

import numpy as np
import pytest
import trimesh

import rist
from rist.__main__ import main
from tests.user_shapes import PARTS, TURN, SkewAxes, chair_cloud, read_csv, save
from vncore.io import read_labels, read_shape

POINTS, NAMES = chair_cloud(600)


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(rist, "load", lambda name, device: rist.MatchModel(SkewAxes(), device))
    save(Path("source.ply"), POINTS)
    save(Path("turned.xyz"), np.vstack([POINTS[::-1] @ TURN + 1e6, [np.nan] * 3]))
    Path("parts.txt").write_text("\n".join(NAMES))
    Path("points.csv").write_text("name,index\ntip,0\nend,5\n")


def match(*args):
    return main(["match", "source.ply", *args, "--output", "out"])


def test_matches_labels_and_keypoints_follow_the_target_rows():
    assert match("turned.xyz", "--labels", "parts.txt", "--keypoints", "points.csv") == 0
    matches, keypoints = read_csv("out/turned.xyz.matches.csv"), read_csv("out/turned.xyz.keypoints.csv")
    assert matches["source_row"].astype(int).tolist() == [*range(599, -1, -1), -1]
    assert matches["confidence"].astype(float).round(2).tolist() == [1] * 600 + [0]
    assert read_csv("out/turned.xyz.labels.csv")["label"].tolist() == [*NAMES[::-1], ""]
    assert keypoints["name"].tolist() == ["tip", "end"] and keypoints["row"].tolist() == ["599", "594"]
    np.testing.assert_allclose(keypoints["x"].astype(float), (POINTS @ TURN + 1e6)[[0, 5], 0], rtol=1e-14)
    source, target = (trimesh.load(f"out/{name}.colored.ply", process=False) for name in ("source", "turned.xyz"))
    assert target.colors[:-1].tolist() == source.colors[::-1].tolist() and len(np.unique(source.colors, axis=0)) > 500


def test_a_folder_of_targets_skips_the_other_inputs():
    save(Path("turned.obj"))
    assert match(".", "--labels", "parts.txt", "--keypoints", "points.csv") == 0
    entries = json.loads(Path("out/matches.json").read_text())["shapes"]
    assert [entry["input"] for entry in entries] == ["turned.obj", "turned.xyz"]
    assert all(Path("out", name).is_file() for entry in entries for name in entry["outputs"])
    labels = read_labels("out/turned.obj.face_labels.csv", read_shape("turned.obj"))
    assert labels.per_face and np.mean(labels.values == np.repeat(list(PARTS), 12)) > 0.6
    assert len(trimesh.load("out/turned.obj.labels.ply").faces) == 36


def test_further_sources_vote():
    Path("wrong.txt").write_text("arm\n" * 600)
    assert match("turned.xyz", "--labels", "wrong.txt", *["--vote", "source.ply", "parts.txt"] * 2) == 0
    table = read_csv("out/turned.xyz.labels.csv")
    assert table["label"][:-1].tolist() == NAMES[::-1].tolist() and set(table["share"][:-1]) == {"0.6667", "1.0"}


def test_names_stay_text_in_the_tables():
    Path("parts.txt").write_text("=1+1\n" * 600)
    Path("points.csv").write_text('"@tip, left",0\n-end,5\n')
    assert match("turned.xyz", "--labels", "parts.txt", "--keypoints", "points.csv") == 0
    assert read_csv("out/turned.xyz.labels.csv")["label"][0] == "'=1+1"
    assert read_csv("out/turned.xyz.keypoints.csv")["name"].tolist() == ["'@tip, left", "'-end"]


def test_a_wrong_label_count_stops_before_any_output(capsys):
    Path("parts.txt").write_text("1\n" * 10)
    assert match("turned.xyz", "--labels", "parts.txt") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "parts.txt: there are 10 labels, but source.ply has 600 points" in line and not Path("out").exists()


def write_examples():
    """A chair and a cone, which share no label and no keypoint."""
    cone = np.asarray(trimesh.sample.sample_surface(trimesh.creation.cone(1, 1), 600, seed=0)[0]) * [1, 0.6, 1]
    Path("examples/cones").mkdir(parents=True)
    save(Path("examples/chair.ply"), POINTS)
    Path("examples/chair.labels.txt").write_text("\n".join(NAMES))
    Path("examples/chair.keypoints.csv").write_text("tip,0\nend,5\n")
    save(Path("examples/cones/cone.npy"), cone)
    Path("examples/cones/cone.labels.txt").write_text("\n".join(np.where(cone[:, 2] > 0, "side", "base")))
    Path("examples/cones/cone.keypoints.csv").write_text("apex,0,0,1\n")
    return cone


def test_each_target_follows_the_example_that_fits_it_and_a_stranger_is_flagged():
    save(Path("cone.xyz"), write_examples() @ TURN)
    save(Path("ring.xyz"), trimesh.sample.sample_surface(trimesh.creation.torus(1, 0.05), 600, seed=0)[0])
    assert main(["match", "examples", "turned.xyz", "cone.xyz", "ring.xyz", "--output", "out"]) == 0
    entries = {entry["input"]: entry for entry in json.loads(Path("out/matches.json").read_text())["shapes"]}
    chair, cone, ring = (entries[name] for name in ("turned.xyz", "cone.xyz", "ring.xyz"))
    assert chair["parts"] == dict.fromkeys(PARTS, "examples/chair.ply") and chair["source"] == "examples/chair.ply"
    assert set(cone["parts"]) == {"side", "base"} and cone["followed"]["examples/cones/cone.npy"] > 0.99
    assert [(entry["fits"], entry["doubtful"]) for entry in (chair, cone, ring)] == [(True, False)] * 2 + [
        (False, True)
    ]
    assert read_csv("out/turned.xyz.labels.csv")["label"].tolist() == [*NAMES[::-1], ""]
    assert read_csv("out/turned.xyz.matches.csv")["source_row"][0] == "599"
    assert read_csv("out/ring.xyz.labels.csv")["confidence"].astype(float).max() < 0.5
    keypoints = read_csv("out/turned.xyz.keypoints.csv")
    assert keypoints["row"].tolist() == ["599", "594"] and set(keypoints["example"]) == {"examples/chair.ply"}
    assert read_csv("out/cone.xyz.keypoints.csv")["name"].tolist() == ["apex"]


def test_one_folder_may_hold_the_examples_and_the_targets():
    write_examples()
    Path("turned.xyz").rename("examples/turned.xyz")
    assert main(["match", "examples", "examples", "--output", "examples/out"]) == 0
    (entry,) = json.loads(Path("examples/out/matches.json").read_text())["shapes"]
    assert entry["input"] == "examples/turned.xyz" and entry["fits"]


def test_examples_that_cannot_be_meant_are_refused(capsys):
    Path("bare").mkdir()
    save(Path("bare/chair.ply"), POINTS)
    assert main(["match", "bare", "turned.xyz", "--output", "out"]) == 1
    assert "holds no shape with labels or keypoints" in capsys.readouterr().err
    Path("numbers.txt").write_text("7\n" * 600)
    assert match("turned.xyz", "--labels", "parts.txt", "--vote", "source.ply", "numbers.txt") == 1
    assert "have none in common" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        main(["match", ".", "turned.xyz", "--labels", "parts.txt", "--output", "out"])
    assert "is a folder" in capsys.readouterr().err
