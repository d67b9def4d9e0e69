import pickle
import struct

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.user_shapes import CLOUD_FORMATS, MESH_FORMATS, SURVEY_FORMATS, chair_cloud, chair_mesh, save
from tests.vncore.io.checks import refusal
from vncore.errors import InputError
from vncore.io import limits, read_shape

POINTS = chair_cloud(60)[0]
ALL_FORMATS = MESH_FORMATS + CLOUD_FORMATS + SURVEY_FORMATS
PLY_HEADER = "ply\nformat {} 1.0\nelement vertex {}\nproperty float x\nproperty float y\nproperty float z\n"


def save_any(folder, name):
    return save(folder / name, None if name in MESH_FORMATS else POINTS)


@pytest.mark.parametrize("name", CLOUD_FORMATS)
def test_a_cloud_keeps_its_order_and_its_nan_rows(tmp_path, name):
    points = POINTS.copy()
    points[[0, 7]] = np.nan
    shape = read_shape(save(tmp_path / name, points).rename(tmp_path / name.upper()))
    np.testing.assert_allclose(shape.points, points, atol=1e-6)
    assert shape.triangles is None and shape.points.dtype == np.float64


@pytest.mark.parametrize("name", MESH_FORMATS)
def test_a_mesh_keeps_its_face_order(tmp_path, name):
    shape = read_shape(save(tmp_path / name))
    np.testing.assert_allclose(shape.points[shape.triangles], chair_mesh().triangles, atol=1e-6)
    assert len(shape.points) == 24 and shape.face_count == 36


def test_a_scene_places_each_instance(tmp_path):
    scene = trimesh.Scene(chair_mesh())
    scene.graph.update("copy", geometry=next(iter(scene.geometry)), translation=[9, 0, 0])
    scene.export(tmp_path / "scene.glb")
    shape = read_shape(tmp_path / "scene.glb")
    assert shape.face_count == 72 and shape.points[shape.triangles][..., 0].max() == pytest.approx(12)


CORNERS = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1]], np.float32)
POLYGONS = [[0, 1, 4], [0, 1, 2, 3], [1, 2, 4]]
VERTEX_LINES = "".join(f"{x} {y} {z}\n" for x, y, z in CORNERS)
FACE_LINES = "3 0 1 4\n4 0 1 2 3\n3 1 2 4\n"
FACE_HEADER = "element face 3\nproperty list uchar int vertex_indices\nend_header\n"
MIXED_POLYGONS = {
    "a.off": f"OFF\n# made by hand\n5 3 0\n{VERTEX_LINES}\n{FACE_LINES}".encode(),
    "glued.off": f"OFF5 3 0\n{VERTEX_LINES}{FACE_LINES}".encode(),
    "a.ply": (PLY_HEADER.format("ascii", 5) + FACE_HEADER + VERTEX_LINES + FACE_LINES).replace("\n", "\r\n").encode(),
    "big.ply": (PLY_HEADER.format("binary_big_endian", 5) + FACE_HEADER).encode()
    + CORNERS.astype(">f4").tobytes()
    + b"".join(struct.pack(f">B{len(face)}i", len(face), *face) for face in POLYGONS),
    "a.obj": "".join(f"v {line}\n" for line in VERTEX_LINES.splitlines()).encode()
    + b"usemtl caf\xe9\nf 1/1/1 2/2/1 5/3/1\nusemtl b\nf 1//1 2//1 \\\n3//1 4//1\nusemtl caf\xe9\nf -4 -3 -1 # last\n",
}


@pytest.mark.parametrize("name", MIXED_POLYGONS)
def test_mixed_polygons_keep_their_face_numbers(tmp_path, name):
    (tmp_path / name).write_bytes(MIXED_POLYGONS[name])
    shape = read_shape(tmp_path / name)
    assert shape.points.tolist() == CORNERS.tolist()
    assert shape.triangles.tolist() == [[0, 1, 4], [0, 1, 2], [0, 2, 3], [1, 2, 4]]
    assert shape.triangle_faces.tolist() == [0, 1, 1, 2]
    np.testing.assert_allclose(shape.face_centers()[1], [0.5, 0.5, 0])


def test_ascii_ply_keeps_survey_digits(tmp_path):
    (path := tmp_path / "a.ply").write_text(PLY_HEADER.format("ascii", 1) + "end_header\n5648349.895 0 1\n")
    assert read_shape(path).points[0, 0] == 5648349.895


@pytest.mark.parametrize("array", [POINTS.T, POINTS[None], np.hstack([POINTS, POINTS])])
def test_array_layouts(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    assert read_shape(tmp_path / "a.npy").points.tolist() == POINTS.tolist()


def test_a_depth_image_is_told_from_a_batch(tmp_path):
    rows, columns = np.mgrid[:24, :32]
    image = np.dstack([columns, rows, 50 + 9 * np.sin(rows / 3)])
    image[:9, :20] = 0
    np.save(tmp_path / "image.npy", image)
    assert read_shape(tmp_path / "image.npy").points.tolist() == image.reshape(-1, 3).tolist()
    for offset in (0, 10):
        np.save(tmp_path / "batch.npy", chair_cloud(2048)[0].reshape(32, 64, 3) + offset * np.arange(32)[:, None, None])
        assert "(32, 64, 3), which looks like a batch" in refusal(tmp_path / "batch.npy")


def test_unclear_arrays_are_refused(tmp_path):
    np.savez(tmp_path / "two.npz", first=POINTS, second=POINTS)
    assert "name the one" in refusal(tmp_path / "two.npz")
    np.save(tmp_path / "batch.npy", np.stack([POINTS, POINTS]))
    assert "(2, 60, 3)" in refusal(tmp_path / "batch.npy")


@pytest.mark.parametrize("name", ALL_FORMATS)
def test_missing_empty_and_foreign_files_get_one_line(tmp_path, name):
    assert "no such file" in refusal(tmp_path / name)
    for content in (b"", b"<!doctype html>\n<html>Not found</html>\n", np.random.default_rng(0).bytes(999)):
        (tmp_path / name).write_bytes(content)
        refusal(tmp_path / name)


# The other formats do not state their length, so a cut between two rows cannot show.
@pytest.mark.parametrize("name", sorted(set(ALL_FORMATS) - {"mesh.obj", "cloud.xyz", "cloud.txt", "cloud.csv"}))
def test_cut_files_get_one_line(tmp_path, name):
    data = (path := save_any(tmp_path, name)).read_bytes()
    for share in (0.02, 0.3, 0.6, 0.9):
        path.write_bytes(data[: int(share * len(data))])
        refusal(path)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(name=st.sampled_from(ALL_FORMATS), place=st.floats(0, 1), junk=st.binary(min_size=1, max_size=4))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_damage_gives_a_usable_shape_or_an_input_error(tmp_path_factory, name, place, junk):
    data = (path := save_any(tmp_path_factory.getbasetemp(), name)).read_bytes()
    start = int(place * len(data))
    path.write_bytes(data[:start] + junk + data[start + len(junk) :])
    try:
        shape = read_shape(path)
    except InputError:
        return
    assert shape.points.shape[1:] == (3,) and len(shape.face_centers()) == shape.face_count


def test_a_face_beyond_the_vertices_is_refused(tmp_path):
    (path := tmp_path / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 4\n")
    assert "not among its 3" in refusal(path)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("an object was unpickled",)


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([Trap()]))
    np.savez(tmp_path / "a.npz", points=np.array([Trap()]))
    (tmp_path / "b.npy").write_bytes(pickle.dumps(Trap()))
    assert "pickled" in refusal(tmp_path / "a.npy") and "pickled" in refusal(tmp_path / "a.npz")
    np.savez(tmp_path / "b.npz", points=POINTS, notes=np.array([Trap()]))
    assert read_shape(tmp_path / "b.npz").points.tolist() == POINTS.tolist()
    assert "not a NumPy file" in refusal(tmp_path / "b.npy")


def test_size_limits_apply_before_parsing(tmp_path, monkeypatch):
    with (path := tmp_path / "huge.xyz").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 2**20)
    assert "above the limit of 512 MiB" in refusal(path)
    (path := tmp_path / "huge.ply").write_text(PLY_HEADER.format("ascii", 10**9) + "end_header\n")
    assert "above the limit of 10,000,000" in refusal(path)
    with (path := tmp_path / "huge.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 3)})
    assert "above the limit of 512 MiB" in refusal(path)
    (path := tmp_path / "huge.pcd").write_text("FIELDS x y z h\nCOUNT 1 1 1 2000000000\nPOINTS 1\nDATA ascii\n0 0 0 1")
    assert "above the limit of 512 MiB" in refusal(path)
    np.savez_compressed(tmp_path / "packed.npz", points=np.zeros((100_000, 3)))
    monkeypatch.setattr(limits, "MAX_BYTES", 2**20)
    assert "above the limit" in refusal(tmp_path / "packed.npz")


@pytest.mark.parametrize("name", ALL_FORMATS)
def test_every_format_counts_its_points(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_POINTS", 20)
    assert "above the limit of 20" in refusal(save_any(tmp_path, name))
