"""Open a shape file by its extension."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from vncore.errors import InputError
from vncore.io.formats.arrays import ArrayFile
from vncore.io.formats.glb import GlbFile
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
    ".glb": GlbFile,
    ".pcd": PcdFile,
    **dict.fromkeys([".xyz", ".pts", ".txt", ".csv"], TextFile),
    **dict.fromkeys([".npy", ".npz"], ArrayFile),
}
SHAPE_SUFFIXES = tuple(FORMATS)


def open_shape(path: str | Path, columns: Sequence[str] | None = None) -> ShapeFile:
    path = Path(path)
    with reading(path):
        if path.suffix.lower() not in FORMATS:
            raise InputError(f"has an unknown extension; use one of {' '.join(SHAPE_SUFFIXES)}")
        file = FORMATS[path.suffix.lower()](path)
        if not len(file.shape.points):
            raise InputError(f"holds no points, or is not a {path.suffix[1:].upper()} file")
        check_counts(len(file.shape.points))
    file.shape = replace(file.shape, name=str(path))
    return file


def read_shape(path: str | Path, columns: Sequence[str] | None = None) -> Shape:
    """The cloud or mesh in a file, with all parts of a scene joined. Raises `InputError` for a bad file."""
    return open_shape(path, columns).shape
