"""Binary glTF. It is moved by a new root node, which leaves materials, hierarchy and animations as they are."""

import io
import json
import struct
from pathlib import Path

import numpy as np

from vncore.errors import InputError
from vncore.io.limits import check_complete, check_counts
from vncore.io.shape import Motion, polygon_mesh

HEADER = struct.Struct("<4sIII4s")
"""Magic word, version and length of the file, then length and type of the JSON chunk."""


class GlbFile:
    def __init__(self, path: Path) -> None:
        import trimesh  # Slow to import, and no other format needs it.

        data = path.read_bytes()
        if not data.startswith(b"glTF"):
            raise InputError("is not a GLB file: it does not start with the word glTF")
        _, _, length, json_length, _ = HEADER.unpack_from(data)
        check_complete(len(data), length, "bytes")
        self._json, self._buffers = data[HEADER.size :][:json_length], data[HEADER.size + json_length : length]
        required = json.loads(self._json).get("extensionsRequired", [])
        if compressed := [name for name in required if name.endswith("_compression")]:
            raise InputError(f"is compressed with {compressed[0]}; export it without compression")

        scene = trimesh.load_scene(io.BytesIO(data), file_type="glb", process=False, skip_materials=True)
        placed = [(matrix, scene.geometry[name]) for matrix, name in map(scene.graph.get, scene.graph.nodes_geometry)]
        check_counts(sum(len(part.vertices) for _, part in placed))
        points, triangles, offset = [np.empty((0, 3))], [np.empty(0, np.int64)], 0
        for matrix, part in placed:
            points.append(trimesh.transform_points(part.vertices, matrix))
            if isinstance(part, trimesh.Trimesh):
                triangles.append(np.ravel(part.faces) + offset)
            offset += len(part.vertices)
        corners = np.concatenate(triangles)
        self.shape = polygon_mesh(np.concatenate(points), corners, np.full(len(corners) // 3, 3))

    def write_moved(self, destination: Path, motion: Motion) -> None:
        matrix = motion.matrix()
        tree = json.loads(self._json)
        scene = tree["scenes"][tree.get("scene", 0)]
        tree["nodes"].append({"name": "upright", "matrix": matrix.T.ravel().tolist(), "children": scene["nodes"]})
        scene["nodes"] = [len(tree["nodes"]) - 1]
        text = json.dumps(tree, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        header = HEADER.pack(b"glTF", 2, HEADER.size + len(text) + len(self._buffers), len(text), b"JSON")
        destination.write_bytes(header + text + self._buffers)
