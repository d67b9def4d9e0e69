import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.user_shapes import TURN
from tests.vncore.io.checks import MOTION, assert_close, refusal, rewrite
from vncore.io import read_shape

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]], np.float32)
COMPONENTS = {"int16": 5122, "uint8": 5121, "float32": 5126}
QUATERNION = Rotation.from_matrix(TURN).as_quat().tolist()


def write(folder, nodes, arrays=(SQUARE,), accessor=None, primitive=None, **more):
    """One mesh, a strip over the first array, with its buffer in a file beside it."""
    kinds = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
    starts = np.cumsum([0, *(array.nbytes for array in arrays)]).tolist()
    tree = {
        "asset": {"version": "2.0"},
        "nodes": nodes,
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 5} | (primitive or {})]}],
        "buffers": [{"uri": "my%20data.bin", "byteLength": starts[-1]}],
        "bufferViews": [
            {"buffer": 0, "byteOffset": start, "byteLength": array.nbytes, "byteStride": array.strides[0]}
            for start, array in zip(starts, arrays, strict=False)
        ],
        "accessors": [
            {
                "bufferView": view,
                "componentType": COMPONENTS[one.dtype.name],
                "count": len(one),
                "type": kinds[one.shape[1]],
            }
            for view, one in enumerate(arrays)
        ],
    }
    tree["accessors"][0] |= accessor or {}
    (folder / "my data.bin").write_bytes(b"".join(array.tobytes() for array in arrays))
    (folder / "a.gltf").write_text(json.dumps(tree | more))
    return folder / "a.gltf"


def assert_holds(path, points):
    assert_close(read_shape(path).points, points)
    moved = rewrite(path)
    (path.parent / "my data.bin").unlink()
    assert_close(read_shape(moved).points, MOTION.move(np.asarray(points)))


def test_parts_come_in_the_order_of_the_scene(tmp_path):
    nodes = [{"mesh": 0, "translation": [0, 0, height]} for height in (1, 2, 4)]
    nodes[2] |= {"children": [0], "rotation": QUATERNION, "scale": [1, 2, 3]}
    path = write(tmp_path, nodes, scenes=[{"nodes": [2, 1]}, {"nodes": [1]}])
    assert read_shape(path).triangles.tolist()[:3] == [[0, 1, 2], [2, 1, 3], [4, 5, 6]]
    placed = (np.vstack([SQUARE, SQUARE + np.array([0, 0, 1])]) * [1, 2, 3]) @ TURN.T + [0, 0, 4]
    assert_holds(path, np.vstack([placed, SQUARE + np.array([0, 0, 2])]))


def test_quantised_positions_are_scaled_back(tmp_path):
    padded = np.column_stack([SQUARE * -32767, np.ones(4)]).astype(np.int16)
    options = {"accessor": {"type": "VEC3", "normalized": True}, "extensionsRequired": ["KHR_mesh_quantization"]}
    assert_holds(write(tmp_path, [{"mesh": 0, "scale": [2, 2, 2]}], [padded], **options), -2 * SQUARE)


def test_sparse_values_and_morph_weights_apply(tmp_path):
    sparse = {"count": 1, "indices": {"bufferView": 2, "componentType": 5121}, "values": {"bufferView": 1}}
    arrays = [SQUARE, np.full((4, 3), 8, np.float32), np.uint8([[3]])]
    path = write(tmp_path, [{"mesh": 0, "weights": [0.5]}], arrays, {"sparse": sparse}, {"targets": [{"POSITION": 1}]})
    assert_holds(path, np.vstack([SQUARE[:3], [8, 8, 8]]) + 4)


def test_a_skin_follows_its_joints(tmp_path):
    arrays = [SQUARE, np.uint8([[0, 1, 0, 0]] * 4), np.float32([[0.75, 0.25, 0, 0]] * 4)]
    nodes = [{"mesh": 0, "skin": 0, "scale": [9, 9, 9]}, {}, {"translation": [4, 4, 4]}]
    attributes = {"attributes": {"POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2}}
    assert_holds(write(tmp_path, nodes, arrays, None, attributes, skins=[{"joints": [1, 2]}]), SQUARE + 1)


def test_instances_are_placed_and_counted_first(tmp_path):
    node = {"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 1}}}}
    assert_holds(write(tmp_path, [node], [SQUARE, np.float32([[1] * 3, [5] * 3])]), np.vstack([SQUARE + 1, SQUARE + 5]))
    many = write(
        tmp_path, [{"mesh": 0}] * 500, [SQUARE, np.zeros((150_000, 1), np.uint8)], None, {"indices": 1, "mode": 4}
    )
    assert "25,000,000 faces, above the limit" in refusal(many)


@pytest.mark.parametrize(
    ("nodes", "more", "cause"),
    [
        ([{"mesh": 0, "children": [0]}], {"scenes": [{"nodes": [0]}]}, "more than once"),
        ([{"mesh": 0}], {"buffers": [{"uri": "gone.bin"}]}, "'gone.bin' is missing"),
        ([{"mesh": 0}], {"accessor": {"count": 5}}, "cut short"),
        ([{"mesh": 0}], {"extensionsRequired": ["KHR_draco_mesh_compression"]}, "without compression"),
    ],
)
def test_unusable_scenes_are_refused(tmp_path, nodes, more, cause):
    assert cause in refusal(write(tmp_path, nodes, **more))


def test_images_go_along_or_are_named(tmp_path):
    (tmp_path / "skin.png").write_text("skin")
    shape = read_shape(rewrite(write(tmp_path, [{"mesh": 0}], images=[{"uri": "skin.png"}, {"uri": "gone.png"}])))
    assert shape.companions[1].parent.name == "out" and shape.companions[1].read_text() == "skin"
    assert "'gone.png' is missing" in shape.warnings[0]
