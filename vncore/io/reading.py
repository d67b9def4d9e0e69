"""Open a shape file by its extension."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from vncore.errors import InputError
from vncore.io.formats.arrays import ArrayFile
from vncore.io.formats.gltf import GltfFile
from vncore.io.formats.las import LasFile
from vncore.io.formats.obj import ObjFile
from vncore.io.formats.off import OffFile
from vncore.io.formats.pcd import PcdFile
from vncore.io.formats.ply import PlyFile
from vncore.io.formats.stl import open_stl
from vncore.io.formats.text import TextFile
from vncore.io.limits import check_counts, reading
from vncore.io.shape import Shape, ShapeFile

FORMATS: dict[str, Callable[[Path], ShapeFile]] = {
    ".ply": PlyFile,
    ".obj": ObjFile,
    ".off": OffFile,
    ".stl": open_stl,
    **dict.fromkeys([".glb", ".gltf"], GltfFile),
    ".pcd": PcdFile,
    **dict.fromkeys([".las", ".laz"], LasFile),
}
TABLE_FORMATS: dict[str, Callable[[Path, Sequence[str] | None], ShapeFile]] = {
    **dict.fromkeys([".xyz", ".xyzn", ".xyzrgb", ".pts", ".asc", ".txt", ".csv", ".tsv"], TextFile),
    **dict.fromkeys([".npy", ".npz"], ArrayFile),
}
"""Formats whose columns may have no names."""
SHAPE_SUFFIXES = (*FORMATS, *TABLE_FORMATS)


def open_format(path: Path, columns: Sequence[str] | None = None) -> ShapeFile:
    if (suffix := path.suffix.lower()) not in SHAPE_SUFFIXES:
        raise InputError(f"has an unknown extension; use one of {' '.join(SHAPE_SUFFIXES)}")
    return FORMATS[suffix](path) if suffix in FORMATS else TABLE_FORMATS[suffix](path, columns)


def open_shape(path: str | Path, columns: Sequence[str] | None = None) -> ShapeFile:
    """`columns` names a table's or array's columns from the left, or gives the headings of its x, y and z."""
    path = Path(path)
    with reading(path):
        file = open_format(path, columns.split(",") if isinstance(columns, str) else columns)
        if not len(file.shape.points):
            raise InputError(f"holds no points, or is not a {path.suffix[1:].upper()} file")
        check_counts(len(file.shape.points))
    file.shape = replace(file.shape, name=str(path), warnings=tuple(f"{path}: {line}" for line in file.shape.warnings))
    return file


def read_shape(path: str | Path, columns: Sequence[str] | None = None) -> Shape:
    """The cloud or mesh in a file, with all parts of a scene joined. Raises `InputError` for a bad file."""
    return open_shape(path, columns).shape
