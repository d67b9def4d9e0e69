"""OFF and its variants with colours and normals."""

import re
from pathlib import Path

from vncore.errors import InputError
from vncore.io.formats.lines import parse_polygons, parse_vectors, read_lines, replace_vectors, write_lines
from vncore.io.limits import check_complete, check_counts
from vncore.io.shape import Motion, polygon_mesh

POSITIONS, NORMALS = (0, 1, 2), (3, 4, 5)


class OffFile:
    def __init__(self, path: Path) -> None:
        # Many ModelNet files lack the break after the keyword. Put it back, so that the rewritten file has it.
        self._lines = lines = read_lines(path)
        rows = [row for row, line in enumerate(lines) if line.partition("#")[0].strip()]
        if not rows or not (keyword := re.match(r"\s*((?:ST)?C?(N?)C?OFF)\s*(\d.*)?", lines[rows[0]], re.IGNORECASE)):
            raise InputError("is not an OFF file: it does not start with the word OFF")
        self._has_normals = bool(keyword[2])
        if keyword[3]:
            lines[rows[0]] = f"{keyword[1]}\n{keyword[3]}"
        counts, rows = (keyword[3], rows[1:]) if keyword[3] else (lines[rows[1]], rows[2:])
        vertex_count, face_count = map(int, counts.split()[:2])
        check_counts(vertex_count, face_count)
        check_complete(len(rows), vertex_count, "vertices")
        check_complete(len(rows) - vertex_count, face_count, "faces")
        self._vertex_rows = rows[:vertex_count]
        faces = parse_polygons([lines[row] for row in rows[vertex_count : vertex_count + face_count]])
        self.shape = polygon_mesh(parse_vectors(lines, self._vertex_rows, POSITIONS), *faces)

    def write_moved(self, destination: Path, motion: Motion) -> None:
        lines, rows = self._lines.copy(), self._vertex_rows
        replace_vectors(lines, rows, POSITIONS, motion.move(self.shape.points))
        if self._has_normals:
            replace_vectors(lines, rows, NORMALS, motion.turn(parse_vectors(lines, rows, NORMALS)))
        write_lines(destination, lines)
