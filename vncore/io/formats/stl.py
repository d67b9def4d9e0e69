"""STL, ASCII or binary. Its vertices are the distinct corners, in the order in which they first appear."""

from pathlib import Path

import numpy as np

from vncore.errors import InputError
from vncore.io.cells import Cells, read_text, write_text
from vncore.io.limits import check_complete, check_counts, naming
from vncore.io.shape import Motion, Shape, apply_update

HEADER_BYTES = 84
FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])
VECTOR = np.arange(1, 4)


def _join_corners(corners: np.ndarray) -> Shape:
    corners = np.ascontiguousarray(corners + 0.0)  # Adding zero turns -0.0 into 0.0, so that their bytes agree.
    _, first, inverse = np.unique(corners.view(f"V{3 * corners.itemsize}"), return_index=True, return_inverse=True)
    triangles = np.argsort(np.argsort(first))[inverse].reshape(-1, 3)
    return Shape(corners[np.sort(first)].astype(np.float64), triangles)


class AsciiStlFile:
    def __init__(self, path: Path) -> None:
        self._path, (data, self._encoding) = path, read_text(path)
        self._cells = cells = Cells(data)
        keywords = np.frombuffer(cells.prefixes(cells.firsts, len(b"vertex")).tobytes().lower(), "S6")
        if not np.isin(keywords, [b"endsol", b"end"]).any():
            raise InputError("is not an STL file, or is cut short: it has no 'endsolid' line")
        self._corners = cells.at(np.flatnonzero(keywords == b"vertex"), VECTOR)
        check_counts(0, len(self._corners) // 3)
        self._facet_rows = np.flatnonzero((keywords == b"facet") & (cells.widths > len(VECTOR) + 1))
        if len(self._corners) != 3 * np.count_nonzero(keywords == b"facet"):
            raise InputError("has a facet that is not a triangle")
        self._points = cells.numbers(self._corners)
        self.shape = _join_corners(self._points)

    def write_moved(self, destination: Path, motion: Motion) -> None:
        with naming(self._path):
            normals = self._cells.at(self._facet_rows, VECTOR + 1)
            turned = motion.direction_update(self._cells.numbers(normals))
        data = self._cells.updated([(self._corners, motion.point_update(self._points)), (normals, turned)])
        write_text(destination, data, self._encoding)


class BinaryStlFile:
    def __init__(self, path: Path) -> None:
        self._data = data = path.read_bytes()
        found, rest = divmod(max(len(data) - HEADER_BYTES, 0), FACET.itemsize)
        # Writers that cannot seek back leave the count at zero.
        self._count = int.from_bytes(data[HEADER_BYTES - 4 : HEADER_BYTES], "little") or (0 if rest else found)
        check_complete(found, self._count, "triangles")
        check_counts(0, self._count)
        facets = np.frombuffer(data[HEADER_BYTES:], FACET, self._count)
        self.shape = _join_corners(facets["corners"].reshape(-1, 3))

    def write_moved(self, destination: Path, motion: Motion) -> None:
        data = bytearray(self._data)
        facets = np.frombuffer(data, FACET, self._count, HEADER_BYTES)
        apply_update(facets["corners"], motion.point_update(facets["corners"].astype(np.float64)))
        apply_update(facets["normal"], motion.direction_update(facets["normal"].astype(np.float64)))
        destination.write_bytes(data)


def open_stl(path: Path) -> AsciiStlFile | BinaryStlFile:
    # Binary files may start with "solid" too, but below 16 million triangles their count has a zero byte.
    with path.open("rb") as file:
        return BinaryStlFile(path) if b"\0" in file.read(HEADER_BYTES) else AsciiStlFile(path)
