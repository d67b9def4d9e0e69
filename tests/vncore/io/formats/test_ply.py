import struct

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.user_shapes import TURN
from tests.vncore.io.checks import MOTION, assert_close, refusal, rewrite
from vncore.io import read_shape
from vncore.io.formats.ply import write_ply

VERTICES = "element vertex 6\nproperty float x\nproperty float y\nproperty float z\n"
LADDER = np.array([[step // 2, step % 2, 0] for step in range(6)], "<f4")


def colors(harmonics, directions):
    """As splat viewers evaluate degrees 1 to 3."""
    x, y, z = directions.T
    basis = [-0.4886025 * y, 0.4886025 * z, -0.4886025 * x]
    basis += [1.0925484 * x * y, -1.0925484 * y * z, 0.3153916 * (3 * z * z - 1), -1.0925484 * x * z]
    basis += [0.5462742 * (x * x - y * y), -0.5900436 * y * (3 * x * x - y * y), 2.8906114 * x * y * z]
    basis += [-0.4570458 * y * (5 * z * z - 1), 0.3731763 * z * (5 * z * z - 3), -0.4570458 * x * (5 * z * z - 1)]
    basis += [1.4453057 * z * (x * x - y * y), -0.5900436 * x * (x * x - 3 * y * y)]
    by_channel = harmonics.reshape(len(harmonics), 3, -1)
    return by_channel @ np.array(basis)[: by_channel.shape[2]]


@pytest.mark.parametrize("count", [9, 24, 45])
def test_a_turned_splat_looks_the_same_from_the_turned_view(tmp_path, count):
    names = [*"xyz", "scale_0", *(f"rot_{part}" for part in range(4)), *(f"f_rest_{part}" for part in range(count))]
    before = np.random.default_rng(0).normal(size=(20, len(names))).astype("<f4")
    write_ply(tmp_path / "a.ply", dict(zip(names, before.T, strict=True)))
    after = np.frombuffer(rewrite(tmp_path / "a.ply").read_bytes()[-before.nbytes :], "<f4").reshape(before.shape)
    old_axes, new_axes = (Rotation.from_quat(values[:, [5, 6, 7, 4]]).as_matrix() for values in (before, after))
    assert_close(new_axes, TURN @ old_axes)
    assert_close(np.linalg.norm(after[:, 4:8], axis=1), np.linalg.norm(before[:, 4:8], axis=1))
    views = Rotation.random(30, random_state=1).as_matrix()[:, 0]
    assert_close(colors(after[:, 8:], views @ TURN.T), colors(before[:, 8:], views))
    assert after[:, 3].tolist() == before[:, 3].tolist()


def test_packed_splats_get_advice(tmp_path):
    write_ply(tmp_path / "a.ply", {"packed_position": np.zeros(9, np.uint32)})
    assert "export them as an uncompressed PLY" in refusal(tmp_path / "a.ply")


def test_strips_are_faces_that_all_face_one_way(tmp_path):
    header = f"ply\nformat binary_little_endian 1.0\n{VERTICES}element tristrips 1\n"
    header += "property list int int vertex_indices\nend_header\n"
    strips = struct.pack("<11i", 10, *range(5), -1, 3, 5, 4, 4)
    (tmp_path / "a.ply").write_bytes(header.encode() + LADDER.tobytes() + strips)
    corners = LADDER[read_shape(tmp_path / "a.ply").triangles]
    assert np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).tolist() == [[0, 0, -1]] * 4


def test_the_normals_of_faces_and_the_camera_turn(tmp_path):
    header = f"ply\nformat ascii 1.0\n{VERTICES}element face 1\nproperty list uchar int vertex_indices\n"
    header += "".join(f"property float n{axis}\n" for axis in "xyz") + "element camera 1\n"
    header += "".join(
        f"property float {stem}{axis}\n" for stem in ("view_p", "x_axis", "y_axis", "z_axis") for axis in "xyz"
    )
    body = "".join(f"{x} {y} {z}\n" for x, y, z in LADDER) + "3 0 2 1 0 0 1\n4 5 6 1 0 0 0 1 0 0 0 1\n"
    (tmp_path / "a.ply").write_text(f"{header}end_header\n{body}")
    face, camera = (np.array(line.split(), float) for line in rewrite(tmp_path / "a.ply").read_text().splitlines()[-2:])
    assert_close(face, [3, 0, 2, 1, *TURN[:, 2]])
    assert_close(camera, [*MOTION.move(np.array([4, 5, 6])), *TURN.T.ravel()])


def test_unknown_triples_turn_only_if_they_are_unit_vectors(tmp_path):
    names = [f"{stem}{axis}" for stem in ("", "t", "size_") for axis in "xyz"]
    before = np.hstack([LADDER[:3], TURN, 2 * TURN])
    write_ply(tmp_path / "a.ply", dict(zip(names, before.T, strict=True)))
    after = np.frombuffer(rewrite(tmp_path / "a.ply").read_bytes()[-before.nbytes :]).reshape(3, 9)
    assert_close(after[:, 3:], np.hstack([np.eye(3), 2 * TURN]))
