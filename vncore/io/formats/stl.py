"""STL, ASCII or binary. Its vertices are the distinct corners, in the order in which they first appear."""

from pathlib import Path

import numpy as np

from vncore.errors import InputError
from vncore.io.formats.lines import parse_vectors, read_lines, replace_vectors, write_lines
from vncore.io.limits import check_complete, check_counts
from vncore.io.shape import Motion, Shape

HEADER_BYTES = 84
FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])
CORNER_COLUMNS, NORMAL_COLUMNS = (1, 2, 3), (2, 3, 4)


def _join_corners(corners: np.ndarray) -> Shape:
    corners = np.ascontiguousarray(corners + 0.0)  # Adding zero turns -0.0 into 0.0, so that their bytes agree.
    _, first, inverse = np.unique(corners.view(f"V{3 * corners.itemsize}"), return_index=True, return_inverse=True)
    triangles = np.argsort(np.argsort(first))[inverse].reshape(-1, 3)
    return Shape(corners[np.sort(first)].astype(np.float64), triangles)


class AsciiStlFile:
    def __init__(self, path: Path) -> None:
        self._lines = lines = read_lines(path)
        keywords = [line.lstrip()[:6].lower() for line in lines]
        if "endsol" not in keywords:
            raise InputError("is not an STL file, or is cut short: it has no 'endsolid' line")
        self._corner_rows = [row for row, keyword in enumerate(keywords) if keyword == "vertex"]
        self._normal_rows = [row for row, keyword in enumerate(keywords) if keyword.startswith("facet")]
        self._corners = parse_vectors(lines, self._corner_rows, CORNER_COLUMNS)
        self.shape = _join_corners(self._corners)

    def write_moved(self, destination: Path, motion: Motion) -> None:
        lines = self._lines.copy()
        normals = parse_vectors(lines, self._normal_rows, NORMAL_COLUMNS)
        replace_vectors(lines, self._corner_rows, CORNER_COLUMNS, motion.move(self._corners))
        replace_vectors(lines, self._normal_rows, NORMAL_COLUMNS, motion.turn(normals))
        write_lines(destination, lines)


class BinaryStlFile:
    def __init__(self, path: Path) -> None:
        data = path.read_bytes()
        self._header, count = data[:HEADER_BYTES], int.from_bytes(data[HEADER_BYTES - 4 : HEADER_BYTES], "little")
        check_complete(max(len(data) - HEADER_BYTES, 0) // FACET.itemsize, count, "triangles")
        check_counts(0, count)
        self._facets = np.frombuffer(data, FACET, count, HEADER_BYTES)
        self.shape = _join_corners(self._facets["corners"].reshape(-1, 3))

    def write_moved(self, destination: Path, motion: Motion) -> None:
        facets = self._facets.copy()
        facets["corners"], facets["normal"] = motion.move(facets["corners"]), motion.turn(facets["normal"])
        destination.write_bytes(self._header + facets.tobytes())


def open_stl(path: Path) -> AsciiStlFile | BinaryStlFile:
    # Binary files may start with "solid" too, but below 16 million triangles their count has a zero byte.
    with path.open("rb") as file:
        return BinaryStlFile(path) if b"\0" in file.read(HEADER_BYTES) else AsciiStlFile(path)
