"""XYZ, PTS, TXT and CSV: one point per row."""

from pathlib import Path

import numpy as np

from vncore.io.columns import NORMAL_NAMES, named_columns, unit_columns
from vncore.io.formats.lines import replace_vectors, write_lines
from vncore.io.limits import check_complete
from vncore.io.shape import Motion, Shape
from vncore.io.table import Table, as_number


class TextFile:
    def __init__(self, path: Path) -> None:
        self._table = table = Table(path)
        self._positions = table.coordinate_columns(table.skip_to_numbers())
        header = table.header()
        if path.suffix.lower() == ".pts" and len(header) == 1 and header[0].isdecimal():
            check_complete(len(table.rows), int(header[0]), "points")
        self.shape = Shape(table.numbers(self._positions))

    def _normal_columns(self) -> list[int] | None:
        if named := named_columns(self._table.header(), NORMAL_NAMES):
            return named
        sample = self._table.sample()
        width = min(map(len, sample))
        values = np.array([[as_number(cell) for cell in cells[:width]] for cells in sample], np.float64)
        return unit_columns(values, max(self._positions) + 1)

    def write_moved(self, destination: Path, motion: Motion) -> None:
        table, lines = self._table, self._table.lines.copy()
        columns, vectors = self._positions, motion.move(self.shape.points)
        if normals := self._normal_columns():
            columns, vectors = columns + normals, np.hstack([vectors, motion.turn(table.numbers(normals))])
        decimal_mark = "," if any("," in cells[columns[0]] for cells in table.sample()) else "."
        replace_vectors(lines, table.rows, columns, vectors, table.delimiter, decimal_mark)
        write_lines(destination, lines)
