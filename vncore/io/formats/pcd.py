"""PCL's PCD, in its three encodings and in all its versions."""

import re
import struct
from pathlib import Path

import numpy as np

from vncore.errors import InputError
from vncore.io.cells import COMMENTS, Cells, cover
from vncore.io.columns import Columns, field_position, move_records, named_layout, read_records
from vncore.io.limits import check_complete, check_counts, check_size, naming
from vncore.io.shape import Motion, Shape, as_update, type_for
from vncore.io.splats import turn_quaternions

MAX_HEADER_BYTES = 2**16
LAST_HEADER_LINE = re.compile(rb"(?<=[\r\n])[ \t]*DATA[ \t]+\w+[ \t]*(\r?\n|\r)", re.IGNORECASE)
COMPRESSED_SIZES = struct.Struct("<II")
KINDS = {"F": "f", "I": "i", "U": "u"}
LZF_MARGIN = 1.04
"""LZF grows data that it cannot compress by less than this."""


class PcdFile:
    """A field of three values, such as `normal` with `COUNT 3`, is three columns. Any other field is one."""

    def __init__(self, path: Path) -> None:
        self._path, data = path, path.read_bytes()
        if not (last_line := LAST_HEADER_LINE.search(data, endpos=MAX_HEADER_BYTES)):
            raise InputError("is not a PCD file, or is cut short: its header has no DATA line")
        self._header = header = data[: last_line.end()]
        self._header_cells = lines = Cells(
            header, outline=cover(header, re.compile(rb"^\xef\xbb\xbf|" + COMMENTS.pattern))
        )
        self._header_rows = {lines.row(row)[0].upper(): row for row in range(len(lines))}
        self._describe_columns()
        width, height = (int(self._entry(key, ["1"])[0]) for key in ("WIDTH", "HEIGHT"))
        count = int(self._entry("POINTS", [str(width * height)])[0])
        check_counts(count)
        check_size(max(count, 1) * sum(self._field_bytes))
        self._position = field_position(self._names)

        self._encoding, body = self._entry("DATA", [])[0].lower(), data[last_line.end() :]
        if self._encoding == "ascii":
            self._cells = Cells(body, lines_above=len(header.splitlines()))
            check_complete(len(self._cells), count, "points")
            self._cells.at(np.arange(len(self._cells)), [sum(self._counts) - 1])
        else:
            self._records, self._tail = self._read_binary(body, count)
        geometry = named_layout(self._names).columns
        fields = {name: at for at, name in enumerate(self._names) if at not in geometry and not self._dtype[at].shape}
        self.shape = Shape(self._read(self._position), fields={name: self._field(at) for name, at in fields.items()})

    def _entry(self, key: str, default: list[str]) -> list[str]:
        return self._header_cells.row(self._header_rows[key])[1:] if key in self._header_rows else default

    def _describe_columns(self) -> None:
        fields = self._entry("FIELDS", self._entry("COLUMNS", []))
        defaults = {"TYPE": "F", "SIZE": "4", "COUNT": "1"}
        kinds, sizes, counts = (self._entry(key, [value] * len(fields)) for key, value in defaults.items())
        if not len(fields) == len(kinds) == len(sizes) == len(counts) or min(map(int, counts), default=1) < 1:
            raise InputError("its header's FIELDS, SIZE, TYPE and COUNT do not agree")
        self._counts = list(map(int, counts))
        self._field_bytes = [int(size) * count for size, count in zip(sizes, self._counts, strict=True)]
        check_size(sum(self._field_bytes))
        self._names: list[str] = []
        self._field_of: list[int] = []
        self._first_values: list[int] = []
        types: list[tuple] = []
        for field, (name, kind, size, count) in enumerate(zip(fields, kinds, sizes, self._counts, strict=True)):
            for part in range(3 if count == 3 else 1):
                unique = f"{name}_{part}" if count == 3 else name
                self._names.append(f"{unique} {len(types)} again" if unique in self._names else unique)
                self._field_of.append(field)
                self._first_values.append(sum(self._counts[:field]) + part)
                types.append((self._names[-1], f"<{KINDS[kind.upper()]}{size}", () if count in (1, 3) else (count,)))
        self._dtype = np.dtype(types)

    def _read_binary(self, body: bytes, count: int) -> tuple[np.ndarray, bytes]:
        """The records, and the padding after them."""
        size = count * self._dtype.itemsize
        if self._encoding == "binary":
            check_complete(len(body) // self._dtype.itemsize, count, "points")
            return np.frombuffer(body, self._dtype, count), body[size:]
        if self._encoding != "binary_compressed":
            raise InputError(f"has the unknown encoding {self._encoding!r}")
        import lzf

        packed, unpacked = COMPRESSED_SIZES.unpack_from(body)
        check_complete(len(body) - COMPRESSED_SIZES.size, packed, "compressed bytes")
        check_size(unpacked)
        raw = lzf.decompress(body[COMPRESSED_SIZES.size :][:packed], unpacked) if count else b""
        check_complete(len(raw or b"") // self._dtype.itemsize, count, "points")
        # Compressed data holds one field of all points after the other.
        blocks = np.split(np.frombuffer(raw, np.uint8, size), count * np.cumsum(self._field_bytes)[:-1])
        rows = np.hstack([block.reshape(count, width) for block, width in zip(blocks, self._field_bytes, strict=True)])
        return rows.view(self._dtype)[:, 0], b""

    def _text_cells(self, columns: Columns) -> np.ndarray:
        return self._cells.at(np.arange(len(self._cells)), [self._first_values[column] for column in columns])

    def _read(self, columns: Columns) -> np.ndarray:
        if self._encoding == "ascii":
            return self._cells.numbers(self._text_cells(columns))
        return read_records(self._records, columns)

    def _field(self, column: int) -> np.ndarray:
        return self._read((column,))[:, 0] if self._encoding == "ascii" else self._records[self._names[column]]

    def write_moved(self, destination: Path, motion: Motion) -> None:
        with naming(self._path):
            body, types = self._moved_text(motion) if self._encoding == "ascii" else self._moved_binary(motion)
            header = self._moved_header(motion, types)
        destination.write_bytes(header + body)

    def _moved_text(self, motion: Motion) -> tuple[bytes, dict[int, np.dtype]]:
        layout = named_layout(self._names)
        updates = dict(layout.updates(lambda at: self.shape.points if at == self._position else self._read(at), motion))
        body = self._cells.updated((self._text_cells((column,)), update) for column, update in updates.items())
        return body, {column: type_for(self._dtype[column], update) for column, update in updates.items()}

    def _moved_binary(self, motion: Motion) -> tuple[bytes, dict[int, np.dtype]]:
        records = move_records(self._records, motion)
        types = {column: records.dtype[column] for column in range(len(self._names))}
        if self._encoding == "binary":
            return records.tobytes() + self._tail, types
        import lzf

        ends = np.cumsum(np.bincount(self._field_of, [dtype.itemsize for dtype in types.values()])).astype(np.int64)
        rows = np.frombuffer(records.tobytes(), np.uint8).reshape(len(records), -1)
        raw = b"".join(block.tobytes() for block in np.split(rows, ends[:-1], axis=1))
        packed = lzf.compress(raw, int(LZF_MARGIN * len(raw)) + MAX_HEADER_BYTES)
        return COMPRESSED_SIZES.pack(len(packed), len(raw)) + packed, types

    def _moved_header(self, motion: Motion, types: dict[int, np.dtype]) -> bytes:
        header, lines = self._header, self._header_cells
        if "VIEWPOINT" in self._header_rows:
            cells = lines.at(np.array([self._header_rows["VIEWPOINT"]]), range(1, 8))
            origin, heading = np.split(lines.numbers(cells), [3], axis=1)
            turned = as_update(heading, turn_quaternions(heading, motion.rotation))
            header = lines.updated([(cells, np.hstack([motion.point_update(origin), turned]))])
        # Integers that became floats: every type and size is one character long, so nothing shifts.
        retyped = bytearray(header)
        moved_lines = Cells(header, outline=cover(header, COMMENTS))
        for column, dtype in types.items():
            if dtype != self._dtype[column]:
                for key, text in (("TYPE", "F"), ("SIZE", str(dtype.itemsize))):
                    cell = moved_lines.firsts[self._header_rows[key]] + 1 + self._field_of[column]
                    retyped[moved_lines.starts[cell]] = ord(text)
        return bytes(retyped)
