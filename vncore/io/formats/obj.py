"""Wavefront OBJ, with its material libraries."""

import os
import re
from pathlib import Path

import numpy as np

from vncore.io.cells import Cells, cover, read_text, write_text
from vncore.io.formats.companions import Companions, TextureLinks, statement_pattern
from vncore.io.limits import check_counts, check_size, naming
from vncore.io.polygons import polygon_mesh, runs
from vncore.io.shape import Motion

VECTOR = (1, 2, 3)
COMMENT_OR_CONTINUATION = re.compile(rb"#[^\r\n]*|\\(?:\r\n|\n|\r)")
TEXTURE = statement_pattern(rb"map_\w+|bump|disp|decal|refl|norm")


class ObjFile:
    def __init__(self, path: Path) -> None:
        self._path, (data, self._encoding) = path, read_text(path)
        check_counts(data.count(b"\nv "), data.count(b"\nf "))
        outline = cover(data, COMMENT_OR_CONTINUATION) if b"#" in data or b"\\" in data else None
        self._cells = cells = Cells(data, outline=outline)
        keywords = cells.prefixes(cells.firsts, len(b"mtllib") + 1)
        vertex_rows, face_rows, self._normal_rows, library_rows = (
            np.flatnonzero(keywords == keyword) for keyword in (b"v", b"f", b"vn", b"mtllib")
        )
        check_counts(len(vertex_rows), len(face_rows))

        sizes = cells.widths[face_rows] - 1
        corners = cells.integers(runs(cells.firsts[face_rows] + 1, sizes))
        # Negative numbers count back from the vertices that came before the face.
        corners += np.where(corners < 0, np.repeat(np.searchsorted(vertex_rows, face_rows), sizes), -1)
        self._vertices = cells.at(vertex_rows, VECTOR)
        self._companions = Companions()
        self._libraries = {line: self._find_libraries(line) for line in map(cells.raw_line, library_rows.tolist())}
        self._materials = {
            library: self._read_library(library)
            for found in self._libraries.values()
            for _, library in found
            if library
        }
        self.shape = self._companions.attach(polygon_mesh(cells.numbers(self._vertices), corners, sizes))

    def _find_libraries(self, line: bytes) -> list[tuple[str, Path | None]]:
        """A `mtllib` line names one file, perhaps with spaces, or several, perhaps in quotes."""
        whole = os.fsdecode(line.removeprefix(b"mtllib").strip())
        names = re.findall(r"\S.*?\.mtl\b[\"']?", whole, re.IGNORECASE) or [whole]
        found = [(name, self._companions.find(self._path.parent, [name], [".mtl"])) for name in names]
        for name, library in found:
            if name and not library:
                self._companions.note_missing("material library", name.strip('"'))
        return found

    def _read_library(self, library: Path) -> tuple[bytes, str, TextureLinks]:
        check_size(library.stat().st_size)
        text, encoding = read_text(library)
        return text, encoding, TextureLinks(text, TEXTURE, library.parent, self._companions)

    def write_moved(self, destination: Path, motion: Motion) -> None:
        cells = self._cells
        with naming(self._path):
            normals = cells.at(self._normal_rows, VECTOR)
            turned = motion.direction_update(cells.numbers(normals))
        data = cells.updated([(self._vertices, motion.point_update(self.shape.points)), (normals, turned)])
        copies = {library: self._companions.copy_name(library, destination) for library in self._materials}
        for library, (text, encoding, textures) in self._materials.items():
            write_text(destination.with_name(copies[library]), textures.relinked(text, destination), encoding)
        lines = {
            line: b"mtllib " + os.fsencode(" ".join(copies[library] if library else name for name, library in found))
            for line, found in self._libraries.items()
            if any(library for _, library in found)
        }
        if lines:
            pattern = b"|".join(map(re.escape, sorted(lines, key=len, reverse=True)))
            data = re.sub(pattern, lambda match: lines[match[0]], data)
        write_text(destination, data, self._encoding)
