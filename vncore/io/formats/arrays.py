"""NPY and NPZ. Objects are never unpickled."""

import io
import math
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from vncore.errors import InputError
from vncore.io.columns import (
    DIRECTION_STEM,
    Layout,
    field_position,
    find_name,
    given_names,
    move_records,
    named_layout,
    plain_name,
    read_records,
)
from vncore.io.limits import check_complete, check_counts, check_size, naming
from vncore.io.polygons import polygon_mesh
from vncore.io.shape import MIN_POINTS, Motion, apply_update, has_reading, type_for
from vncore.io.unnamed import guess_directions, guess_position, sample_rows

POINT_KEYS = ("points", "vertices", "xyz", "pos", "positions", "coords", "coord", "verts", "pc", "pointcloud", "arr0")
FACE_KEYS = ("faces", "triangles", "f")
COLOR_KEYS = ("colors", "colours", "color", "colour", "rgb")
MAX_TRANSPOSED_COLUMNS = 9
MAX_IMAGE_ASPECT = 4
IMAGE_SMOOTHNESS = 0.6
"""In a depth image, the next pixel is closer than this share of the way to a far one. In a batch, it is as far."""
IMAGE_SAMPLE = 64
ARRAY_NAME = "arr_0"
PICKLED = "holds pickled Python objects, which are never loaded; save plain arrays"


def _read_array(file: IO[bytes], size: int) -> np.ndarray | None:
    """None for pickled objects."""
    formats = np.lib.format
    read_header = formats.read_array_header_1_0 if formats.read_magic(file) == (1, 0) else formats.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        return None
    check_size(math.prod(shape) * dtype.itemsize)
    check_complete(size - file.tell(), math.prod(shape) * dtype.itemsize, "bytes")
    file.seek(0)
    return formats.read_array(file, allow_pickle=False)


def _parse_arrays(data: bytes) -> dict[str, np.ndarray]:
    if data.startswith(b"\x93NUMPY"):
        found = {ARRAY_NAME: _read_array(io.BytesIO(data), len(data))}
    elif data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        check_size(sum(member.file_size for member in archive.infolist()))
        members = (member for member in archive.infolist() if member.filename.endswith(".npy"))
        found = {one.filename.removesuffix(".npy"): _read_array(archive.open(one), one.file_size) for one in members}
    else:
        raise InputError("is not a NumPy file")
    arrays = {name: array for name, array in found.items() if array is not None}
    if found and not arrays:
        raise InputError(PICKLED)
    return arrays


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    """The plain arrays of an NPZ file by name, or an NPY file's under the name `arr_0`."""
    return _parse_arrays(path.read_bytes())


def _is_depth_image(array: np.ndarray) -> bool:
    """Tell `(H, W, 3)` pixels from a batch of `H` clouds: neighbours along both axes are neighbours in space."""
    if not (array.shape[2] >= 3 and array.size and max(array.shape[:2]) < MAX_IMAGE_ASPECT * min(array.shape[:2])):
        return False
    for image in (array[..., :3], array[..., :3].swapaxes(0, 1)):
        chosen = image[:: max(len(image) // IMAGE_SAMPLE, 1)].astype(np.float64)
        lines = [line[has_reading(line) & line.any(1)] for line in chosen]
        near, far = (
            np.concatenate([np.linalg.norm(line - np.roll(line, step(len(line)), 0), axis=1) for line in lines])
            for step in (lambda _: 1, lambda length: length // 2)
        )
        if len(near) and not np.median(near) < IMAGE_SMOOTHNESS * np.median(far):
            return False
    return True


def _columns_last(array: np.ndarray) -> np.ndarray:
    """A view with each point's values along the last axis, of `(N, C)`, `(C, N)`, a batch of one or a depth image."""
    rows = array[0] if array.ndim > 2 and len(array) == 1 else array
    if rows.ndim == 2 and 3 <= len(rows) <= MAX_TRANSPOSED_COLUMNS and rows.shape[1] >= MIN_POINTS:
        return rows.T
    return rows


def _check_points(array: np.ndarray) -> None:
    rows = _columns_last(array)
    if rows.ndim == 3 and rows.dtype.kind in "fiu" and not _is_depth_image(rows):
        raise InputError(
            f"holds an array of shape {array.shape}, which looks like a batch; save one (N, 3) cloud per file"
        )
    if rows.ndim not in (2, 3) or rows.shape[-1] < 3 or rows.dtype.kind not in "fiu":
        raise InputError(f"holds a {array.dtype} array of shape {array.shape}; expected numbers of shape (N, 3)")
    check_counts(math.prod(rows.shape[:-1]))


def _read_columns(array: np.ndarray, columns: Sequence[int]) -> np.ndarray:
    return _columns_last(array)[..., columns].reshape(-1, len(columns)).astype(np.float64)


def _moved_array(array: np.ndarray, layout: Layout, motion: Motion) -> np.ndarray:
    updates = dict(layout.updates(lambda columns: _read_columns(array, columns), motion))
    moved = array.astype(
        max((type_for(array.dtype, update) for update in updates.values()), key=lambda to: to.kind == "f")
    )
    rows = _columns_last(moved)
    for column, update in updates.items():
        apply_update(rows[..., column], update.reshape(rows.shape[:-1]))
    return moved


def _is_direction(key: str, array: np.ndarray) -> bool:
    is_vector = array.dtype.kind in "fi" and array.size > 0 and _columns_last(array).shape[-1:] == (3,)
    return is_vector and plain_name(key) != "v" and bool(DIRECTION_STEM.fullmatch(plain_name(key)))


def _point_key(arrays: dict[str, np.ndarray]) -> str:
    names = list(arrays)
    if (named := find_name(names, POINT_KEYS)) is not None:
        return names[named]
    keys = [key for key, array in arrays.items() if 3 in array.shape[-2:] and array.ndim > 1 and array.size > 9]
    keys = [
        key for key in keys if not _is_direction(key, arrays[key]) and plain_name(key) not in FACE_KEYS + COLOR_KEYS
    ]
    if len(keys) != 1 and len(names) != 1:
        raise InputError(f"holds the arrays {names}; name the one with the coordinates 'points'")
    return (keys or names)[0]


class ArrayFile:
    def __init__(self, path: Path, columns: Sequence[str] | None = None) -> None:
        self._path, self._data = path, path.read_bytes()
        self._arrays = arrays = _parse_arrays(self._data)
        self._key, self._given = _point_key(arrays), set[int]()
        array, fields = arrays[self._key], {key: array for key, array in arrays.items() if key != self._key}
        if names := array.dtype.names:
            check_counts(array.size)
            points = read_records(array.ravel(), field_position(names))
            fields |= {name: array.ravel()[name] for name in names}
        else:
            _check_points(array)
            self._layout = self._find_layout(array, columns)
            points = _read_columns(array, self._layout.position)
        named = find_name(list(arrays), FACE_KEYS)
        faces = np.empty((0, 3), np.int64) if named is None else list(arrays.values())[named]
        faces = faces if faces.ndim == 2 and faces.dtype.kind in "fiu" else np.empty((0, 3), np.int64)
        self.shape = replace(polygon_mesh(points, faces.ravel(), np.full(len(faces), faces.shape[1])), fields=fields)

    def _sample(self, array: np.ndarray) -> np.ndarray:
        rows = _columns_last(array)
        chosen = sample_rows(math.prod(rows.shape[:-1]))
        return rows[np.unravel_index(chosen, rows.shape[:-1])].astype(np.float64)

    def _find_layout(self, array: np.ndarray, columns: Sequence[str] | None) -> Layout:
        width = _columns_last(array).shape[-1]
        if width == 3 and not (columns and len(columns) == 3 and named_layout(columns).position):
            return Layout((0, 1, 2))
        if not columns:
            return Layout(guess_position(self._sample(array), range(width)))
        names, self._given = given_names(columns, [], width)
        return named_layout(names)._replace(others=())

    def _moved_points(self, motion: Motion) -> np.ndarray:
        array = self._arrays[self._key]
        if array.dtype.names:
            return move_records(array, motion)
        layout = self._layout
        free = set(range(_columns_last(array).shape[-1])) - layout.columns - self._given
        unnamed = guess_directions(self._sample(array), layout.position, free, not layout.directions) if free else ()
        return _moved_array(array, layout._replace(directions=layout.directions + unnamed), motion)

    def write_moved(self, destination: Path, motion: Motion) -> None:
        with naming(self._path):
            moved = {self._key: self._moved_points(motion)}
        for key, array in self._arrays.items():
            if key != self._key and _is_direction(key, array):
                moved[key] = _moved_array(array, Layout(directions=((0, 1, 2),)), motion)
        if not self._data.startswith(b"PK"):
            destination.write_bytes(_array_bytes(moved[self._key]))
            return
        with zipfile.ZipFile(io.BytesIO(self._data)) as source, zipfile.ZipFile(destination, "w") as archive:
            for member in source.infolist():
                key = member.filename.removesuffix(".npy")
                archive.writestr(member, _array_bytes(moved[key]) if key in moved else source.read(member))


def _array_bytes(array: np.ndarray) -> bytes:
    np.save(file := io.BytesIO(), array)
    return file.getvalue()
