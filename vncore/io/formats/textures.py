"""Image files that a mesh refers to."""

import shutil
from pathlib import Path

IMAGE_SUFFIXES = {".bmp", ".dds", ".exr", ".gif", ".hdr", ".jpeg", ".jpg", ".png", ".tga", ".tif", ".tiff", ".webp"}


class TextureCopier:
    """Copies textures beside a rewritten mesh, under names that start with the mesh's so that they cannot collide."""

    def __init__(self, mesh: Path) -> None:
        self._mesh = mesh
        self._names: dict[Path, str] = {}

    def relink(self, line: str, folder: Path) -> str:
        """`line`, pointing to a copy if it ends with the name of an image that `folder` has."""
        words = line.split(" ")
        if Path(line.strip()).suffix.lower() in IMAGE_SUFFIXES:
            for start in range(1, len(words)):  # Options come first, and the name may hold spaces.
                image = folder / " ".join(words[start:]).strip().replace("\\", "/")
                if image.is_file():
                    return " ".join([*words[:start], self._copy(image)])
        return line

    def _copy(self, image: Path) -> str:
        if image not in self._names:
            self._names[image] = companion_name(self._mesh, f"{len(self._names)}{image.suffix}")
            shutil.copyfile(image, self._mesh.with_name(self._names[image]))
        return self._names[image]


def companion_name(mesh: Path, ending: str) -> str:
    return f"{mesh.name}.{ending}".replace(" ", "_")
