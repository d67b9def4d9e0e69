"""Wavefront OBJ. Read line by line, since mesh libraries regroup its vertices and faces by material."""

import re
from pathlib import Path

import numpy as np

from vncore.io.formats.lines import parse_vectors, read_lines, replace_vectors, write_lines
from vncore.io.formats.textures import TextureCopier, companion_name
from vncore.io.limits import check_counts
from vncore.io.shape import Motion, polygon_mesh

VECTOR = (1, 2, 3)


class ObjFile:
    def __init__(self, path: Path) -> None:
        self._folder = path.parent
        self._lines = lines = read_lines(path)
        self._rows: dict[str, list[int]] = {"v": [], "vn": [], "f": [], "mtllib": []}
        for row, line in enumerate(lines):
            if line.endswith("\\") and row + 1 < len(lines) and not line.startswith("#"):
                lines[row], lines[row + 1] = "", f"{line[:-1]} {lines[row + 1]}"
            elif (words := line.split(None, 1)) and words[0] in self._rows:
                self._rows[words[0]].append(row)
        vertex_rows, face_rows = self._rows["v"], self._rows["f"]
        check_counts(len(vertex_rows), len(face_rows))

        faces = re.sub(r"/\S*|#.*|f", "", "\n".join(lines[row] for row in face_rows))
        sizes = np.array([len(face.split()) for face in faces.split("\n")] if face_rows else [], np.int64)
        corners = np.fromstring(faces, np.int64, sep=" ")
        # Negative numbers count back from the vertices that came before the face.
        corners += np.where(corners < 0, np.repeat(np.searchsorted(vertex_rows, face_rows), sizes), -1)
        self.shape = polygon_mesh(parse_vectors(lines, vertex_rows, VECTOR), corners, sizes)

    def write_moved(self, destination: Path, motion: Motion) -> None:
        lines, rows = self._lines.copy(), self._rows
        replace_vectors(lines, rows["v"], VECTOR, motion.move(self.shape.points))
        replace_vectors(lines, rows["vn"], VECTOR, motion.turn(parse_vectors(lines, rows["vn"], VECTOR)))
        self._copy_materials(lines, destination)
        write_lines(destination, lines)

    def _copy_materials(self, lines: list[str], destination: Path) -> None:
        """Gather the material libraries that exist into one beside `destination`, and point `lines` to it."""
        name, textures, materials = companion_name(destination, "mtl"), TextureCopier(destination), []
        for row in self._rows["mtllib"]:
            references = lines[row].strip().removeprefix("mtllib").strip().replace("\\", "/")
            for reference in dict.fromkeys([references, *references.split()]):
                library = self._folder / reference
                if library.suffix.lower() == ".mtl" and library.is_file():
                    materials += [textures.relink(line, library.parent) for line in read_lines(library)]
                    lines[row] = f"mtllib {name}"
        if materials:
            write_lines(destination.with_name(name), materials)
