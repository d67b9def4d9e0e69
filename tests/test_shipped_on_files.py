"""The shipped models on meshes and scans as users hold them."""

import json
from pathlib import Path

import numpy as np
import pytest

import choir
import rist
from choir.__main__ import main as choir_main
from rist.__main__ import main as rist_main
from tests.user_shapes import TURN, degrees_between, read_csv
from vncore.io import read_shape

FILES = Path(__file__).parents[2] / "shared" / "data" / "user_files"
pytestmark = pytest.mark.skipif(not FILES.is_dir(), reason="the sample files in ../shared/data/user_files are absent")

X, Y, Z = np.eye(3)
FORWARD_AND_UP = {
    "airplane.ply": (-Z, Y),
    "chair.stl": (-X, Z),
    "modelnet_chair_0890.off": (-Y, Z),
    "modelnet_chair_0890_glued_header.off": (-Y, Z),
    "points_plane_0.off": (X, Y),
    "points_realscan_chair_0.off": (0.93 * Y - 0.37 * X, Z),  # Estimated from a plot.
    "shapenet_v2_chair_88382b87.obj": (-Z, Y),
    "shapenet_v2_chair_88382b87.ply": (-Z, Y),
}


def test_every_file_is_oriented_and_the_known_ones_stand_upright(tmp_path):
    assert choir_main(["orient", str(FILES), "--output", str(tmp_path)]) == 0
    entries = json.loads((tmp_path / "rotations.json").read_text())["shapes"]
    rotations = {Path(entry["input"]).name: entry["rotation"] for entry in entries}
    assert rotations.keys() == {path.name for path in FILES.iterdir()}
    for name, (forward, up) in FORWARD_AND_UP.items():
        assert degrees_between(rotations[name], [forward, up, np.cross(forward, up)]) < 20, name


@pytest.mark.slow
def test_every_file_is_matched(tmp_path):
    source = FILES / "shapenet_v2_chair_88382b87.ply"
    assert rist_main(["match", str(source), *map(str, FILES.iterdir()), "--output", str(tmp_path)]) == 0
    confidence = {}
    for path in FILES.iterdir():
        confidence[path.name] = read_csv(tmp_path / f"{path.name}.matches.csv")["confidence"].astype(float)
        assert len(confidence[path.name]) == len(read_shape(path).points)
    assert confidence["modelnet_chair_0890.off"].mean() > confidence["airplane.ply"].mean()


def test_pose_unit_and_order_do_not_change_the_answer():
    points = read_shape(FILES / "points_realscan_chair_0.off").points
    order = np.random.default_rng(0).permutation(len(points))
    moved = points[order] @ TURN.T * 1000 + 1e6
    orienter, matcher = choir.load(), rist.load()
    assert degrees_between(orienter.orient(moved).rotation @ TURN, orienter.orient(points).rotation) < 5
    source = matcher.encode(FILES / "modelnet_chair_0890.off")
    shifts = matcher.match(source, moved).points - matcher.match(source, points).points[order]
    assert np.median(np.linalg.norm(shifts, axis=1)) < 0.05 * source.prepared.scale
