"""OFF and its variants with colours and normals."""

import re
from pathlib import Path

import numpy as np

from vncore.errors import InputError
from vncore.io.cells import COMMENTS, Cells, cover, read_text, write_text
from vncore.io.limits import check_complete, check_counts
from vncore.io.polygons import polygon_mesh, runs
from vncore.io.shape import Motion

POSITIONS, NORMALS = (0, 1, 2), (3, 4, 5)
HEADER = re.compile(rb"\s*(?:(?P<keyword>(?:ST)?C?(?P<normals>N?)C?OFF)\s*)?(\d+)[ \t]+(\d+)[^\r\n]*", re.IGNORECASE)


class OffFile:
    def __init__(self, path: Path) -> None:
        data, self._encoding = read_text(path)
        outline = cover(data, COMMENTS) if b"#" in data else data
        if not (header := HEADER.match(outline)):
            raise InputError("is not a text OFF file: it does not start with the word OFF and its counts")
        vertex_count, face_count = int(header[3]), int(header[4])
        check_counts(vertex_count, face_count)
        # Many ModelNet files lack the break after the keyword. The rewritten file gets it, so that others can read it.
        self._missing_break = header.end("keyword") if header.end("keyword") == header.start(3) else 0
        self._cells = cells = Cells(data, outline=b" " * header.end() + outline[header.end() :])
        check_complete(len(cells), vertex_count, "vertices")
        check_complete(len(cells) - vertex_count, face_count, "faces")

        vertex_rows, face_rows = np.arange(vertex_count), vertex_count + np.arange(face_count)
        sizes = cells.integers(cells.firsts[face_rows])
        if (is_short := (sizes < 0) | (sizes >= cells.widths[face_rows])).any():
            raise cells.fault(face_rows[is_short.argmax()], "has too few values")
        self._vertices = cells.at(vertex_rows, POSITIONS)
        self._normals = cells.at(vertex_rows if header["normals"] else vertex_rows[:0], NORMALS)
        self._directions = cells.numbers(self._normals)
        corners = cells.integers(runs(cells.firsts[face_rows] + 1, sizes))
        self.shape = polygon_mesh(cells.numbers(self._vertices), corners, sizes)

    def write_moved(self, destination: Path, motion: Motion) -> None:
        points, normals = motion.point_update(self.shape.points), motion.direction_update(self._directions)
        data = self._cells.updated([(self._vertices, points), (self._normals, normals)])
        if self._missing_break:
            data = data[: self._missing_break] + b"\n" + data[self._missing_break :]
        write_text(destination, data, self._encoding)
