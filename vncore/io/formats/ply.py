"""PLY, ASCII or binary. Only the vertex block is rewritten, so polygons and custom properties survive."""

import io
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from vncore.errors import InputError
from vncore.io.columns import move_records, moving_fields, record_fields, record_points
from vncore.io.formats.lines import parse_polygons, text_format
from vncore.io.formats.textures import TextureCopier
from vncore.io.limits import check_complete, check_counts
from vncore.io.shape import Motion, polygon_mesh

TYPE_NAMES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint"}
TYPE_NAMES |= {"f4": "float", "f8": "double"}
TYPE_CODES = {name: code for code, name in TYPE_NAMES.items()}
CORNER_LISTS = ("vertex_indices", "vertex_index")


@dataclass
class Element:
    name: str
    count: int
    types: dict[str, np.dtype] = field(default_factory=dict)
    list_count_types: dict[str, np.dtype] = field(default_factory=dict)
    header_rows: dict[str, int] = field(default_factory=dict)

    @property
    def corner_list(self) -> str | None:
        return next((name for name in CORNER_LISTS if name in self.list_count_types), None)


Block = tuple[np.ndarray, tuple[np.ndarray, np.ndarray], int]
"""An element's records, its polygons as corners and sizes, and the offset at which it ends."""
NO_POLYGONS = (np.empty(0, np.int64), np.empty(0, np.int64))


def _parse_elements(header: list[str], byte_order: Literal["<", ">"]) -> list[Element]:
    def dtype(name: str) -> np.dtype:
        return np.dtype(TYPE_CODES.get(name, name)).newbyteorder(byte_order)

    elements: list[Element] = []
    for row, line in enumerate(header):
        match line.split():
            case ["element", name, count]:
                elements.append(Element(name, int(count)))
            case ["property", *list_words, kind, name]:
                elements[-1].types[name], elements[-1].header_rows[name] = dtype(kind), row
                if list_words:
                    elements[-1].list_count_types[name] = dtype(list_words[1])
    return elements


def _read_ascii(element: Element, data: bytes, start: int) -> Block:
    stream = io.BytesIO(data)
    stream.seek(start)
    lines = [line.decode() for _, line in zip(range(element.count), filter(bytes.strip, stream), strict=False)]
    check_complete(len(lines), element.count, f"{element.name} rows")
    names = list(element.types)
    lists = [names.index(name) for name in element.list_count_types]
    # Scalars before the first list count from the start of the line, and those after the last from its end.
    columns = {name: column for column, name in enumerate(names) if not lists or column < lists[0]}
    columns |= {name: column - len(names) for column, name in enumerate(names) if lists and column > lists[-1]}
    # Text may carry more digits than its declared type: survey coordinates are often declared as `float`.
    records = np.empty(element.count, [(name, "f8") for name in columns])
    if columns and lines:
        records = np.loadtxt(lines, records.dtype, usecols=list(columns.values()), ndmin=1)
    return records, parse_polygons(lines, lists[0]) if element.corner_list else NO_POLYGONS, stream.tell()


def _record_type(element: Element, data: bytes, start: int) -> np.dtype:
    """The layout of the one binary record at `start`."""
    layout: list[tuple] = []
    for name, dtype in element.types.items():
        if (count_type := element.list_count_types.get(name)) is not None:
            size = np.frombuffer(data, count_type, 1, start + np.dtype(layout).itemsize)[0]
            layout += [(f"{name} count", count_type), (name, dtype, (int(size),))]
        else:
            layout.append((name, dtype))
    return np.dtype(layout)


def _read_binary(element: Element, data: bytes, start: int) -> Block:
    """Reads runs of records whose lists are equally long: one run, unless triangles and quads are mixed."""
    runs, done, window = [], 0, element.count
    while done < element.count and start < len(data):
        dtype = _record_type(element, data, start)
        run = np.frombuffer(
            data, dtype, min(window, element.count - done, (len(data) - start) // dtype.itemsize), start
        )
        if not len(run):
            break
        for name in element.list_count_types:
            run = run[: (run[f"{name} count"] != dtype[name].shape[0]).argmax() or None]
        runs.append(run)
        done, start, window = done + len(run), start + run.nbytes, 2 * len(run) + 16
    check_complete(done, element.count, f"{element.name} rows")
    scalars = [(name, dtype) for name, dtype in element.types.items() if name not in element.list_count_types]
    records = np.empty(element.count, scalars)
    if not runs:
        return records, NO_POLYGONS, start
    for name, _ in scalars:
        records[name] = np.concatenate([run[name] for run in runs])
    if not (corner_list := element.corner_list):
        return records, NO_POLYGONS, start
    corners, sizes = (
        np.concatenate([run[name].ravel() for run in runs]) for name in (corner_list, f"{corner_list} count")
    )
    return records, (corners, sizes), start


class PlyFile:
    def __init__(self, path: Path) -> None:
        self._folder, self._data = path.parent, path.read_bytes()
        if not (header := re.match(rb"(?:\xef\xbb\xbf)?\s*(ply\s.*?\n\s*end_header[ \t\r]*\n)", self._data, re.DOTALL)):
            raise InputError("is not a PLY file, or is cut short: it has no complete PLY header")
        self._header = header[1].decode(errors="surrogateescape").splitlines()
        encoding = next(line.split()[1] for line in self._header if line.lstrip().startswith("format"))
        self._is_ascii = encoding == "ascii"
        elements = _parse_elements(self._header, ">" if encoding == "binary_big_endian" else "<")
        counts = {element.name: element.count for element in elements}
        if "vertex" not in counts:
            raise InputError("has no vertex element")
        check_counts(counts["vertex"], counts.get("face", 0))

        self._body = start = header.end()
        polygons, fields = NO_POLYGONS, {}
        for element in elements:
            records, lists, end = (_read_ascii if self._is_ascii else _read_binary)(element, self._data, start)
            if element.name == "vertex":
                self._element, self._vertices, self._span = element, records, (start, end)
            elif element.name == "face" and element.count:
                if not element.corner_list:
                    raise InputError("its faces have no vertex_indices list")
                polygons, fields = lists, record_fields(records)
            start = end
        mesh = polygon_mesh(record_points(self._vertices), *polygons)
        self.shape = replace(mesh, fields=fields | record_fields(self._vertices))

    def write_moved(self, destination: Path, motion: Motion) -> None:
        if self._element.list_count_types:
            raise InputError(f"{self.shape.name}: vertices with list properties cannot be rewritten")
        moved, textures = move_records(self._vertices, motion), TextureCopier(destination)
        header = [textures.relink(line, self._folder) for line in self._header]
        types = self._element.types.copy()
        for name in moving_fields(moved):
            if types[name].kind != "f":
                types[name], header[self._element.header_rows[name]] = np.dtype("f4"), f"property float {name}"
        with destination.open("wb") as file:
            file.write("\n".join([*header, ""]).encode(errors="surrogateescape"))
            file.write(self._data[self._body : self._span[0]])
            if self._is_ascii:
                np.savetxt(file, moved, [text_format(dtype) for dtype in types.values()])
            else:
                file.write(moved.tobytes())
            file.write(self._data[self._span[1] :])


def write_ply(path: Path, vertex_fields: dict[str, np.ndarray], triangles: np.ndarray | None = None) -> None:
    """A new binary PLY with one vertex property per entry of `vertex_fields`."""
    layout = [(name, values.dtype.newbyteorder("<")) for name, values in vertex_fields.items()]
    vertices = np.rec.fromarrays(list(vertex_fields.values()), dtype=layout)
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"]
    header += [f"property {TYPE_NAMES[dtype.str[1:]]} {name}" for name, dtype in layout]
    faces = np.empty(0 if triangles is None else len(triangles), [("size", "u1"), ("corners", "<i4", 3)])
    if triangles is not None:
        faces["size"], faces["corners"] = 3, triangles
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
    path.write_bytes("\n".join([*header, "end_header", ""]).encode() + vertices.tobytes() + faces.tobytes())
