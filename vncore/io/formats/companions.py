"""The materials, textures and buffers that a mesh refers to, and their copies beside a rewritten mesh."""

import os
import re
import shutil
import zlib
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from vncore.errors import InputError
from vncore.io.shape import Shape

IMAGE_SUFFIXES = {".avif", ".bmp", ".dds", ".exr", ".gif", ".hdr", ".jpeg", ".jpg", ".ktx", ".ktx2", ".png", ".ppm"}
IMAGE_SUFFIXES |= {".psd", ".tga", ".tif", ".tiff", ".webp"}
TEXTURE_FOLDERS = ("", "textures/", "images/")


def _find_ignoring_case(folder: Path, reference: str) -> Path | None:
    """Files from Windows often spell a name in another case than the disk has."""
    path = folder / reference
    try:
        if not path.exists():
            path = folder
            for part in Path(reference).parts:
                alike = sorted(child for child in path.iterdir() if child.name.casefold() == part.casefold())
                path = alike[0] if alike else path / part
        return path if path.is_file() and os.access(path, os.R_OK) else None
    except (OSError, ValueError):
        return None


class Companions:
    """Each file is numbered when it is first found, and its copy is named after the mesh and that number."""

    def __init__(self) -> None:
        self._numbers: dict[Path, int] = {}
        self._missing: dict[str, None] = {}

    def find(self, folder: Path, references: Iterable[str], suffixes: Collection[str]) -> Path | None:
        """The first of `references` that exists. Only files with `suffixes` count, so no other is ever copied."""
        for reference in references:
            reference = reference.strip().strip("\"'").replace("\\", "/")
            if Path(reference).suffix.lower() in suffixes:
                # Exporters write absolute paths of their own machine, and the files then travel beside the mesh.
                for place in (reference, *(prefix + Path(reference).name for prefix in TEXTURE_FOLDERS)):
                    if path := _find_ignoring_case(folder, place):
                        self._numbers.setdefault(path, len(self._numbers))
                        return path
        return None

    def note_missing(self, kind: str, reference: str) -> None:
        self._missing[f"its {kind} {reference.strip()[:200]!r} is missing"] = None

    def attach(self, shape: Shape) -> Shape:
        return replace(shape, companions=tuple(self._numbers), warnings=tuple(self._missing))

    def copy_name(self, path: Path, mesh: Path) -> str:
        """Without spaces, which OBJ cannot quote, yet distinct for `a b.obj` and `a_b.obj`."""
        stem = re.sub(r"[^\w.-]", "_", mesh.name)
        stem += f".{zlib.crc32(os.fsencode(mesh.name)):08x}" * (stem != mesh.name)
        number = self._numbers[path]
        return f"{stem}{path.suffix}" if number == 0 and path.suffix == ".mtl" else f"{stem}.{number}{path.suffix}"

    def copy(self, path: Path, mesh: Path) -> str:
        """Copy `path` beside `mesh`, and return the copy's name."""
        copy = mesh.with_name(self.copy_name(path, mesh))
        try:
            shutil.copyfile(path, copy)
        except FileNotFoundError:
            raise InputError(f"{path}: no such file") from None
        return copy.name


class TextureLinks:
    """The images that a text names, one at the end of each line that `statement` matches."""

    def __init__(self, text: bytes, statement: re.Pattern[bytes], folder: Path, companions: Companions) -> None:
        self._statement, self._companions = statement, companions
        self._links: dict[bytes, tuple[bytes, Path]] = {}
        for arguments in dict.fromkeys(match["arguments"] for match in statement.finditer(text)):
            # Options come first, and the name may hold spaces.
            options = _OPTIONS.match(arguments)[0]  # type: ignore[index]
            name = arguments[len(options) :]
            spellings = [os.fsdecode(name), name.decode("latin-1")]
            if image := companions.find(folder, spellings, IMAGE_SUFFIXES):
                self._links[arguments] = options, image
            else:
                companions.note_missing("texture", name.decode(errors="replace"))

    def relinked(self, text: bytes, mesh: Path) -> bytes:
        """`text`, pointing to copies of the images beside `mesh`."""
        copies = {image: self._companions.copy(image, mesh) for image in {image for _, image in self._links.values()}}

        def relink(match: re.Match[bytes]) -> bytes:
            if match["arguments"] not in self._links:
                return match[0]
            options, image = self._links[match["arguments"]]
            return match["keyword"] + options + os.fsencode(copies[image])

        return self._statement.sub(relink, text)


_OPTIONS = re.compile(rb"(?:-(?:imfchan|type)[ \t]+\w+[ \t]+|-\w+[ \t]+(?:(?:[-+.\de]+|on|off)[ \t]+)+)*")


def statement_pattern(keyword: bytes) -> re.Pattern[bytes]:
    """Lines that start with `keyword`, in two groups: that, and its `arguments`."""
    return re.compile(rb"(?<![^\r\n])(?P<keyword>[ \t]*(?:%s)[ \t]+)(?P<arguments>[^\r\n]*\S)" % keyword, re.IGNORECASE)
