import struct

import laspy
import numpy as np
import pytest

from tests.user_shapes import chair_cloud, save
from tests.vncore.io.checks import MOTION, refusal, rewrite
from vncore.io import Motion, read_labels, read_shape

POINTS = chair_cloud(60)[0]


def patch(path, place, data):
    old = path.read_bytes()
    path.write_bytes(old[:place] + data + old[place + len(data) :])
    return path


def test_a_coarse_survey_can_be_turned_back_exactly(tmp_path):
    las = laspy.create(point_format=6)
    las.xyz, las.classification = POINTS + np.array([665_000, 5_648_000, 240]), np.arange(60) % 3
    las.evlrs = laspy.vlrs.vlrlist.VLRList([laspy.VLR("mine", 1, "notes", b"kept")])
    las.write(path := tmp_path / "a.laz")
    shape = read_shape(patch(path, 26, "Müller".encode()))
    moved = read_shape(rewrite(path, Motion(MOTION.rotation, center := shape.points.mean(0))))
    assert (((moved.points @ MOTION.rotation + center) * 100).round() == (shape.points * 100).round()).all()
    assert read_labels(moved.name, moved).values.tolist() == [0, 1, 2] * 20
    assert laspy.read(moved.name).evlrs[0].record_data == b"kept"
    assert "Müller".encode() in (tmp_path / "out/a.laz").read_bytes()


@pytest.mark.parametrize(
    ("place", "data", "cause"),
    [
        (107, struct.pack("<I", 4 * 10**9), "above the limit"),
        (100, struct.pack("<I", 4 * 10**9), "4,000,000,000 records"),
        (131, struct.pack("<d", 0), "unusable scales"),
    ],
)
def test_claims_are_checked_first(tmp_path, place, data, cause):
    assert cause in refusal(patch(save(tmp_path / "a.laz", POINTS), place, data))
