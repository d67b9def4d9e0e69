"""PLY, ASCII or binary. Values are changed where they lie, so lists and custom elements survive."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from vncore.errors import InputError
from vncore.io.columns import Columns, field_position, named_layout
from vncore.io.formats.companions import Companions, TextureLinks, statement_pattern
from vncore.io.formats.ply_body import BinaryBody, Element, Property, TextBody, Update
from vncore.io.limits import check_counts, naming
from vncore.io.polygons import polygon_mesh, strip_triangles
from vncore.io.shape import Motion, type_for

TYPE_NAMES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint"}
TYPE_NAMES |= {"f4": "float", "f8": "double"}
TYPE_CODES = {name: code for code, name in TYPE_NAMES.items()}
CORNER_LISTS = ("vertex_indices", "vertex_index", "vertex_list", "indices", "vertices")
MAX_HEADER_BYTES = 2**20
HEADER = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*ply[ \t]*(?:(?P<bare_cr>\r(?![\r\n]))|\s).*?(?<=[\r\n])[ \t]*end_header"
    rb"(?(bare_cr)[ \t]*[\r\n]|[ \t\r]*\n)",
    re.DOTALL | re.IGNORECASE,
)
TEXTURE = statement_pattern(rb"comment[ \t]+TextureFile")


def _parse_elements(header: bytes, byte_order: Literal["<", ">"]) -> list[Element]:
    def dtype(word: re.Match[bytes]) -> np.dtype:
        name = word[0].decode(errors="replace").lower()
        if name not in TYPE_CODES and not re.fullmatch(r"u?int(8|16|32|64)|float(16|32|64)|half", name):
            raise InputError(f"its header has the unknown type {name[:40]!r}")
        return np.dtype(TYPE_CODES.get(name, name)).newbyteorder(byte_order)

    elements: list[Element] = []
    for line in re.finditer(rb"[^\r\n]+", header):
        words = list(re.compile(rb"\S+").finditer(header, *line.span()))
        texts = [word[0].decode(errors="replace") for word in words]
        match [text.lower() for text in texts]:
            case ["element", name, count, *_]:
                elements.append(Element(name, int(count)))
            case ["property", "list", _, _, _, *_]:
                elements[-1].properties.append(Property(texts[4], dtype(words[3]), dtype(words[2]), words[3].span()))
            case ["property", _, _, *_]:
                elements[-1].properties.append(Property(" ".join(texts[2:]), dtype(words[1]), None, words[1].span()))
    return [element for element in elements if element.properties]


class PlyFile:
    def __init__(self, path: Path) -> None:
        self._path, data = path, path.read_bytes()
        if not (header := HEADER.match(data, endpos=MAX_HEADER_BYTES)):
            raise InputError("is not a PLY file, or is cut short: it has no complete PLY header")
        self._header = header[0]
        if not (encoding := re.search(rb"[\r\n]\s*format\s+(ascii|binary_(little|big)_endian)", self._header.lower())):
            raise InputError("its header names no known format")
        self._elements = elements = _parse_elements(self._header, ">" if encoding[2] == b"big" else "<")
        if not (vertices := next((element for element in elements if element.name in ("vertex", "point")), None)):
            raise InputError("has no vertex element")
        check_counts(vertices.count, sum(element.count for element in elements if element.name == "face"))
        position = field_position(vertices.scalar_names)
        if encoding[1] == b"ascii":
            self._body: TextBody | BinaryBody = TextBody(data[header.end() :], elements, len(self._header.splitlines()))
        else:
            self._body = BinaryBody(memoryview(data)[header.end() :], elements)

        companions = Companions()
        self._textures = TextureLinks(self._header, TEXTURE, path.parent, companions)
        mesh = polygon_mesh(self._read(vertices, position), *self._polygons())
        self._vertices, self._position = vertices, position
        self.shape = companions.attach(replace(mesh, fields=dict(self._fields())))

    def _read(self, element: Element, columns: Columns) -> np.ndarray:
        return np.stack([self._body.scalars(element, column) for column in columns], axis=-1, dtype=np.float64)

    def _polygons(self) -> tuple[np.ndarray, np.ndarray]:
        corners, sizes = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for element in self._elements:
            if element.name not in ("face", "tristrips") or not element.count:
                continue
            lists = {prop.name: at for at, prop in enumerate(element.properties) if prop.count_type is not None}
            if not (name := next((name for name in CORNER_LISTS if name in lists), None)):
                raise InputError("its faces have no vertex_indices list")
            rows, counts = self._body.lists(element, lists[name])
            if element.name == "tristrips":
                check_counts(0, len(rows) // 2)
                # Unsigned lists end a strip with their largest value.
                rows = np.where(rows == np.iinfo(rows.dtype).max, -1, rows.astype(np.int64))
                rows = strip_triangles(np.insert(rows, np.cumsum(counts), -1)).ravel()
                counts = np.full(len(rows) // 3, 3)
            corners.append(rows.astype(np.int64))
            sizes.append(counts)
        return np.concatenate(corners), np.concatenate(sizes)

    def _fields(self) -> Iterator[tuple[str, np.ndarray]]:
        """What the faces and vertices have besides geometry. A vertex's field hides a face's of the same name."""
        for element in [*(element for element in self._elements if element.name == "face"), self._vertices]:
            geometry = named_layout(element.scalar_names).columns
            for column, name in enumerate(element.scalar_names):
                if name and element.count and column not in geometry:
                    yield name, self._body.scalars(element, column)

    def _updates(self, motion: Motion) -> Iterator[Update]:
        def read(element: Element, columns: Columns) -> np.ndarray:
            is_known = element is self._vertices and columns == self._position
            return self.shape.points if is_known else self._read(element, columns)

        for element in self._elements:
            layout = named_layout(element.scalar_names)
            if element is not self._vertices and "x" not in element.scalar_names:
                layout = layout._replace(position=())  # Only a vertex is sure to have a position.
            for column, update in layout.updates(partial(read, element), motion):
                yield element, column, update

    def write_moved(self, destination: Path, motion: Motion) -> None:
        with naming(self._path):
            updates = list(self._updates(motion))
        properties = [element.properties[column] for element, column, _ in updates]
        types = [type_for(prop.dtype, update) for prop, (_, _, update) in zip(properties, updates, strict=True)]
        header = self._header
        retyped = {prop.type_span: dtype for prop, dtype in zip(properties, types, strict=True) if dtype != prop.dtype}
        for start, end in sorted(retyped, reverse=True):
            header = header[:start] + TYPE_NAMES[retyped[start, end].str[1:]].encode() + header[end:]
        with destination.open("wb") as file:
            file.write(self._textures.relinked(header, destination))
            file.write(self._body.updated(updates, types))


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
