"""XYZ, PTS, TXT, CSV and their kin: one point per row."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from vncore.errors import InputError
from vncore.io.cells import read_text, write_text
from vncore.io.columns import (
    ID_NAMES,
    LABEL_NAMES,
    ROW_NAMES,
    Columns,
    find_name,
    given_names,
    holds_no_geometry,
    named_layout,
)
from vncore.io.coordinates import column_names, find_position, read_positions, speaks_of_coordinates
from vncore.io.limits import check_complete, naming
from vncore.io.shape import Motion, Shape
from vncore.io.table import Table
from vncore.io.unnamed import guess_directions


class TextFile:
    def __init__(self, path: Path, columns: Sequence[str] | None = None) -> None:
        self._path, (data, self._encoding) = path, read_text(path)
        self._table = table = Table(data)
        announced = self._take_counts() if path.suffix.lower() == ".pts" else 0

        def is_header(cells: list[str]) -> bool:
            return (
                speaks_of_coordinates(cells) or sum(find_name(cells, [name]) is not None for name in columns or ()) > 2
            )

        numeric = table.skip_to_numbers(is_header)
        self._names, self._given = column_names(table), set[int]()
        if columns:
            self._names, self._given = given_names(columns, self._names, table.width())
        position = named_layout(self._names).position if columns else find_position(table, self._names, numeric)
        named = named_layout(self._names)
        # Where `vx`, `vy` and `vz` are all there is, they are vertices and not velocities.
        directions = tuple(columns for columns in named.directions if columns != position)
        self._layout = named._replace(position=position, directions=directions, others=())
        points = read_positions(table, position)
        check_complete(len(points), announced, "points")
        self.shape = Shape(points, fields=self._annotations())

    def _take_counts(self) -> int:
        """A PTS file may give the number of points ahead of each of its scans."""
        table = self._table
        lone = table.rows[table.cells.widths[table.rows] == 1]
        if len(lone) == len(table.rows) or not all(table.cells.line(row).isdecimal() for row in lone):
            return 0
        table.rows = np.setdiff1d(table.rows, lone, assume_unique=True)
        return sum(int(table.cells.line(row)) for row in lone)

    def _annotations(self) -> dict[str, np.ndarray]:
        """The columns that a label file may hold or refer to. The points do not depend on them."""
        fields = {}
        for wanted, read in ((LABEL_NAMES, self._table.names), ((*ID_NAMES, *ROW_NAMES, "name"), self._table.ids)):
            if (column := find_name(self._names, wanted)) is not None:
                with suppress(InputError, UnicodeDecodeError):
                    fields[self._names[column]] = read(column)
        return fields

    def _unnamed_directions(self) -> tuple[Columns, ...]:
        names, position = dict(enumerate(self._names)), self._layout.position
        free = set(range(self._table.width())) - self._layout.columns - self._given
        free = {column for column in free if not holds_no_geometry(names.get(column, ""))}
        if len(free) < 3:
            return ()
        may_ask = not self._layout.directions and not any(names.get(column) for column in free)
        return guess_directions(self._table.sample([*position, *free]), position, free, may_ask)

    def write_moved(self, destination: Path, motion: Motion) -> None:
        table, layout = self._table, self._layout
        with naming(self._path):
            layout = layout._replace(directions=layout.directions + self._unnamed_directions())
            updates = layout.updates(
                lambda at: self.shape.points if at == layout.position else table.numbers(at), motion
            )
            data = table.cells.updated((table.cells.at(table.rows, [column]), update) for column, update in updates)
        write_text(destination, data, self._encoding)
