"""NPY and NPZ. Objects are never unpickled."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from vncore.errors import InputError
from vncore.io.columns import move_records, record_fields, record_points, unit_columns
from vncore.io.limits import check_counts, check_size
from vncore.io.shape import Motion, Shape, polygon_mesh

POINT_KEYS = ("points", "vertices", "xyz", "pos", "coords", "verts", "pc", "pointcloud", "point_cloud", "arr_0")
FACE_KEYS = ("faces", "triangles")
NORMAL_KEYS = ("normals", "normal", "vertex_normals", "face_normals")


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays of an NPZ file by name, or an NPY file's under the name `arr_0`."""
    with path.open("rb") as file:
        if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
            raise InputError("is not a NumPy file")
        file.seek(0)
        try:
            if path.suffix.lower() == ".npy":
                return {"arr_0": np.lib.format.read_array(file, allow_pickle=False)}
            check_size(sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
            file.seek(0)
            return dict(np.load(file, allow_pickle=False))
        except ValueError as error:
            if "allow_pickle" in str(error):
                raise InputError("holds pickled Python objects, which are never loaded; save plain arrays") from None
            raise


def _as_rows(array: np.ndarray) -> np.ndarray:
    """A view with one point per row, of `(N, C)`, `(3, N)`, a batch of one or an `(H, W, 3)` depth image."""
    rows = array[0] if array.ndim == 3 and len(array) == 1 else array
    if rows.ndim == 3 and rows.shape[2] == 3 and rows.shape[1] < 4 * len(rows) < 16 * rows.shape[1]:
        rows = rows.reshape(-1, 3)
    if rows.ndim == 2 and 3 <= len(rows) <= 9 and rows.shape[1] >= 32:
        rows = rows.T
    if rows.ndim != 2 or rows.shape[1] < 3 or rows.dtype.kind not in "fiu":
        raise InputError(f"holds a {array.dtype} array of shape {array.shape}; expected numbers of shape (N, 3)")
    return rows


class ArrayFile:
    def __init__(self, path: Path) -> None:
        self._arrays = arrays = load_arrays(path)
        keys = [key for key in POINT_KEYS if key in arrays]
        keys = keys or [
            key for key, array in arrays.items() if array.shape[1:] == (3,) and key not in NORMAL_KEYS + FACE_KEYS
        ]
        if not keys or (len(keys) > 1 and keys[0] not in POINT_KEYS):
            raise InputError(f"holds the arrays {list(arrays)}; name the one with the coordinates 'points'")
        self._key, array = keys[0], arrays[keys[0]]
        check_counts(max(array.shape, default=0))
        if array.dtype.names:
            self.shape = Shape(record_points(array.ravel()), fields=record_fields(array.ravel()))
            return
        faces = next((arrays[key] for key in FACE_KEYS if key in arrays), np.empty((0, 3), np.int64))
        mesh = polygon_mesh(
            _as_rows(array)[:, :3].astype(np.float64), faces.ravel(), np.full(len(faces), faces.shape[-1])
        )
        self.shape = replace(mesh, fields=arrays)

    def write_moved(self, destination: Path, motion: Motion) -> None:
        arrays = self._arrays.copy()
        array = arrays[self._key]
        if array.dtype.names:
            arrays[self._key] = move_records(array, motion)
        else:
            arrays[self._key] = array.astype(np.result_type(array.dtype, np.float32), order="C")
            rows = _as_rows(arrays[self._key])
            rows[:, :3] = motion.move(self.shape.points)
            if normals := unit_columns(rows, 3):
                rows[:, normals] = motion.turn(rows[:, normals])
        for key in arrays.keys() & NORMAL_KEYS:
            arrays[key] = motion.turn(arrays[key]).astype(np.result_type(arrays[key].dtype, np.float16))
        with destination.open("wb") as file:
            if destination.suffix.lower() == ".npy":
                np.save(file, arrays[self._key])
            else:
                np.savez(file, **arrays)  # type: ignore[arg-type]
