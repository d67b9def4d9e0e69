import numpy as np
import pypcd4
import pytest
import trimesh
from PIL import Image

from tests.user_shapes import CLOUD_FORMATS, MESH_FORMATS, TURN, chair_cloud, chair_mesh, read_csv, save
from tests.vncore.io.checks import MOTION, assert_close, rewrite
from vncore.io import read_shape

POINTS = chair_cloud(50)[0]
NORMALS = POINTS / np.linalg.norm(POINTS, axis=1, keepdims=True)


@pytest.mark.parametrize("name", MESH_FORMATS + CLOUD_FORMATS)
def test_only_the_points_move(tmp_path, name):
    path = save(tmp_path / name, np.vstack([POINTS, [np.nan] * 3]) if name in CLOUD_FORMATS else None)
    before, after = read_shape(path), read_shape(rewrite(path))
    assert_close(after.points, (before.points - MOTION.center) @ TURN.T)
    np.testing.assert_array_equal(after.triangles, before.triangles)


@pytest.mark.parametrize("name", ["binary.ply", "ascii.ply", "a.obj", "a.glb"])
def test_meshes_keep_colours_and_turn_normals(tmp_path, name):
    mesh = chair_mesh()
    mesh.visual.vertex_colors = np.arange(72, dtype=np.uint8).reshape(24, 3)
    options = {"encoding": name[:-4], "vertex_normal": True} if name.endswith("ply") else {"include_normals": True}
    mesh.export(tmp_path / name, **options)
    scene = trimesh.load_scene(rewrite(tmp_path / name), process=False)
    matrix, part = scene.graph[scene.graph.nodes_geometry[0]]
    assert_close(scene.geometry[part].vertex_normals @ matrix[:3, :3].T, mesh.vertex_normals @ TURN.T)
    assert scene.geometry[part].visual.vertex_colors.tolist() == mesh.visual.vertex_colors.tolist()


@pytest.mark.parametrize("name", ["mesh.stl", "ascii_mesh.stl"])
def test_stl_normals_turn(tmp_path, name):
    with rewrite(save(tmp_path / name)).open("rb") as file:
        assert_close(trimesh.exchange.stl.load_stl(file)["face_normals"], chair_mesh().face_normals @ TURN.T)


def test_an_obj_takes_its_materials_and_textures_along(tmp_path):
    (tmp_path / "images").mkdir()
    Image.new("RGB", (2, 2), "red").save(tmp_path / "images" / "old wood.png")
    (tmp_path / "my parts.mtl").write_text("newmtl wood\nKd 1 1 1\nmap_Kd images\\old wood.png\n")
    faces = "vt 0 0\nusemtl wood\nf 1/1 2/1 3/1 4/1\n"
    (tmp_path / "a.obj").write_text(f"mtllib my parts.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n{faces}")
    moved = rewrite(tmp_path / "a.obj")
    (tmp_path / "images" / "old wood.png").unlink()
    assert moved.read_text().endswith(faces)
    assert trimesh.load_mesh(moved).visual.material.image.getpixel((0, 0)) == (255, 0, 0)


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_pcd_keeps_its_fields_grid_and_encoding(tmp_path, encoding):
    packed = np.arange(1, 51, dtype=np.uint32).view(np.float32)
    fields = ["x", "y", "z", "normal_x", "normal_y", "normal_z", "rgb", "ring", "time"]
    columns = [*POINTS.T, *NORMALS.T, packed, np.arange(50), np.zeros(50)]
    cloud = pypcd4.PointCloud.from_points(columns, fields, [np.float32] * 7 + [np.uint16, np.float64])
    cloud.metadata = cloud.metadata.derive(width=10, height=5)
    cloud.save(path := tmp_path / "a.pcd", pypcd4.Encoding(encoding))
    if encoding == "ascii":
        np.savetxt(path, cloud.pc_data, "%.9g", header=path.read_text().split("DATA")[0] + "DATA ascii", comments="")
    moved = pypcd4.PointCloud.from_path(rewrite(path))
    assert (moved.metadata.data.value, moved.metadata.height) == (encoding, 5)
    assert_close(moved.numpy(fields[3:6]), NORMALS @ TURN.T)
    assert_close(moved.metadata.viewpoint[:3], MOTION.move(np.zeros(3)))
    assert moved.pc_data["rgb"].tobytes() == packed.tobytes() and moved.pc_data["ring"].tolist() == list(range(50))


def test_text_keeps_its_header_and_other_cells(tmp_path):
    (path := tmp_path / "a.csv").write_text('name,x,y,z,nx,ny,nz\n"leg, left",1,2,3,0,0,1\n007,4,5,6,0,1,0\n')
    table = read_csv(rewrite(path))
    assert table["name"].tolist() == ["leg, left", "007"]
    assert_close([table[name].astype(float) for name in ("nx", "ny", "nz")], TURN[:, [2, 1]])


@pytest.mark.parametrize("name", ["a.txt", "a.npy"])
def test_unnamed_normals_turn_and_colours_do_not(tmp_path, name):
    colors = np.eye(3)[np.arange(50) % 3]
    moved = rewrite(save(tmp_path / name, np.hstack([POINTS, colors, NORMALS])))
    columns = np.load(moved) if name.endswith("npy") else np.loadtxt(moved)
    assert_close(columns[:, 3:], np.hstack([colors, NORMALS @ TURN.T]))


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian"])
def test_whole_number_coordinates_become_floats(tmp_path, encoding):
    properties = "".join(f"property short {name}\n" for name in ("x", "y", "z", "label"))
    row = b"1 2 3 7\n" if encoding == "ascii" else np.array([1, 2, 3, 7], "<i2").tobytes()
    header = f"ply\nformat {encoding} 1.0\nelement vertex 1\n{properties}end_header\n"
    (path := tmp_path / "a.ply").write_bytes(header.encode() + row)
    moved = read_shape(rewrite(path))
    assert_close(moved.points, MOTION.move(np.array([[1, 2, 3]])))
    assert moved.fields["label"].tolist() == [7]
