"""The geometry of a glTF scene, as a viewer shows it before any animation."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from vncore.errors import InputError
from vncore.io.limits import check_counts
from vncore.io.polygons import polygon_mesh, strip_triangles
from vncore.io.shape import Shape

Json = dict[str, Any]
COMPONENT_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
TRIANGLES, STRIP, FAN = 4, 5, 6
PLACEMENT = {"translation": (0.0, 0, 0), "rotation": (0.0, 0, 0, 1), "scale": (1.0, 1, 1)}


def root_nodes(tree: Json) -> list[int]:
    if scenes := tree.get("scenes"):
        return scenes[tree.get("scene", 0)].get("nodes", [])
    children = {child for node in tree.get("nodes", []) for child in node.get("children", [])}
    return [node for node in range(len(tree.get("nodes", []))) if node not in children]


def _matrices(translation: np.ndarray, rotation: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """`(K, 4, 4)` for row vectors, which is also how glTF stores a matrix, from `(K, 3)`, `(K, 4)` and `(K, 3)`."""
    axis, w = np.split(rotation[:, None] / np.linalg.norm(rotation, axis=1)[:, None, None], [3], axis=2)
    twice = 2 * np.cross(axis, np.eye(3))
    linear = scale[:, :, None] * (np.eye(3) + w * twice + np.cross(axis, twice))
    matrices = np.tile(np.eye(4), (max(len(linear), len(translation)), 1, 1))
    matrices[:, :3, :3], matrices[:, 3, :3] = linear, translation
    return matrices


def _instancing(node: Json) -> dict[str, int]:
    return node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {})


class Scene:
    def __init__(self, tree: Json, buffers: Sequence[bytes | memoryview]) -> None:
        self._tree, self._buffers = tree, buffers
        self._world: dict[int, np.ndarray] = {}
        pending = [(node, np.eye(4)) for node in reversed(root_nodes(tree))]
        while pending:
            number, parent = pending.pop()
            if number in self._world:
                raise InputError(f"uses its node {number} more than once")
            node = tree["nodes"][number]
            if "matrix" in node:
                parent = np.reshape(node["matrix"], (4, 4)) @ parent
            elif node.keys() & PLACEMENT:
                parent = (
                    _matrices(*(np.array([node.get(key, usual)], float) for key, usual in PLACEMENT.items()))[0]
                    @ parent
                )
            self._world[number] = parent
            pending += [(child, parent) for child in reversed(node.get("children", []))]

    def _check_counts(self) -> None:
        """A small file can place one large part many times."""
        point_count = face_count = 0
        for number, primitive in self._parts():
            copies = max(map(self._count, _instancing(self._tree["nodes"][number]).values()), default=1)
            positions, mode = primitive["attributes"]["POSITION"], primitive.get("mode", TRIANGLES)
            corners = self._count(primitive.get("indices", positions))
            point_count += max(copies * self._count(positions), 1)
            face_count += copies * (corners // 3 if mode == TRIANGLES else corners if mode > TRIANGLES else 0)
            check_counts(point_count, 0)
        check_counts(point_count, face_count)

    def shape(self) -> Shape:
        """All parts joined, in the scene's order: each node, then its children."""
        self._check_counts()
        points, triangles, offset = [np.empty((0, 3))], [np.empty(0, np.int64)], 0
        for number, primitive in self._parts():
            copies = self._placed(number, primitive)
            starts = offset + copies.shape[1] * np.arange(len(copies))
            points.append(copies.reshape(-1, 3))
            triangles.append((starts[:, None] + self._corners(primitive, copies.shape[1])).ravel())
            offset += len(points[-1])
        corners = np.concatenate(triangles)
        return polygon_mesh(np.concatenate(points), corners, np.full(len(corners) // 3, 3))

    def _parts(self) -> Iterator[tuple[int, Json]]:
        for number in self._world:
            if (mesh := self._tree["nodes"][number].get("mesh")) is not None:
                primitives = self._tree["meshes"][mesh]["primitives"]
                yield from ((number, primitive) for primitive in primitives if "POSITION" in primitive["attributes"])

    def _placed(self, number: int, primitive: Json) -> np.ndarray:
        """`(copies, vertices, 3)`."""
        node, attributes = self._tree["nodes"][number], primitive["attributes"]
        points = self._values(attributes["POSITION"])
        weights = node.get("weights", self._tree["meshes"][node["mesh"]].get("weights", []))
        for weight, target in zip(weights, primitive.get("targets", []), strict=False):
            if weight and "POSITION" in target:
                points = points + weight * self._values(target["POSITION"])
        if "skin" in node and "JOINTS_0" in attributes:
            return self._skinned(points, attributes, self._tree["skins"][node["skin"]])[None]
        matrices = self._world[number][None]
        if instances := _instancing(node):
            placements = (
                self._values(instances[key.upper()]) if key.upper() in instances else np.array([usual])
                for key, usual in PLACEMENT.items()
            )
            matrices = _matrices(*placements) @ matrices
        return points @ matrices[:, :3, :3] + matrices[:, 3:, :3]

    def _skinned(self, points: np.ndarray, attributes: Json, skin: Json) -> np.ndarray:
        """A skinned mesh follows its joints, and ignores its own node."""
        joints = np.array([self._world.get(joint, np.eye(4)) for joint in skin["joints"]])
        if "inverseBindMatrices" in skin:
            joints = self._values(skin["inverseBindMatrices"]).reshape(-1, 4, 4)[: len(joints)] @ joints
        moved, total = np.zeros_like(points), np.zeros((len(points), 1))
        for name in (name for name in attributes if name.startswith("JOINTS_")):
            indices, weights = (self._values(attributes[key]) for key in (name, name.replace("JOINTS", "WEIGHTS")))
            for joint, weight in zip(indices.T.astype(np.int64), weights.T[..., None], strict=True):
                moved += weight * (np.einsum("nx,nxy->ny", points, joints[joint, :3, :3]) + joints[joint, 3, :3])
                total += weight
        return np.divide(moved, total, out=np.full_like(moved, np.nan), where=total > 0)

    def _corners(self, primitive: Json, vertex_count: int) -> np.ndarray:
        if (mode := primitive.get("mode", TRIANGLES)) < TRIANGLES:
            return np.empty(0, np.int64)  # Points and lines.
        rows = self._values(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(vertex_count)
        if rows.max(initial=-1) >= vertex_count:
            raise InputError(f"a face uses a vertex that is not among the {vertex_count:,} of its part")
        rows = rows.astype(np.int64)
        if mode == FAN:
            return np.column_stack(np.broadcast_arrays(rows[1:-1], rows[2:], rows[:1])).ravel()
        return strip_triangles(rows).ravel() if mode == STRIP else rows[: len(rows) // 3 * 3]

    def _count(self, accessor: int) -> int:
        if (count := self._tree["accessors"][accessor]["count"]) < 0:
            raise InputError(f"its accessor {accessor} has a negative count")
        return count

    def _values(self, number: int) -> np.ndarray:
        """`(count, width)` float64, with quantised and sparse values expanded."""
        accessor = self._tree["accessors"][number]
        dtype, shape = (
            np.dtype(COMPONENT_TYPES[accessor["componentType"]]),
            (self._count(number), WIDTHS[accessor["type"]]),
        )
        if "bufferView" in accessor:
            values = self._stored(accessor, dtype, shape).astype(np.float64)
        else:
            check_counts(shape[0])
            values = np.zeros(shape)
        if sparse := accessor.get("sparse"):
            index_type = np.dtype(COMPONENT_TYPES[sparse["indices"]["componentType"]])
            rows = self._stored(sparse["indices"], index_type, (sparse["count"], 1))[:, 0]
            values[rows] = self._stored(sparse["values"], dtype, (sparse["count"], shape[1]))
        return (
            np.maximum(values / np.iinfo(dtype).max, -1) if accessor.get("normalized") and dtype.kind != "f" else values
        )

    def _stored(self, reference: Json, dtype: np.dtype, shape: tuple[int, int]) -> np.ndarray:
        view = self._tree["bufferViews"][reference["bufferView"]]
        buffer = memoryview(self._buffers[view["buffer"]])[view.get("byteOffset", 0) :][: view["byteLength"]]
        row_bytes = shape[1] * dtype.itemsize
        stride, offset = max(view.get("byteStride", 0), row_bytes), reference.get("byteOffset", 0)
        if shape[0] and not 0 <= offset <= len(buffer) - stride * (shape[0] - 1) - row_bytes:
            raise InputError("is cut short: a buffer holds less than the scene uses")
        return np.ndarray(shape, dtype, buffer, offset, (stride, dtype.itemsize))
