"""ShapeNetPart (Yi et al. 2016), in any of its three releases."""

from pathlib import Path

from datamodules.sources.base import Source
from datamodules.sources.shapenetpart.hdf5_release import Hdf5Release
from vncore.errors import InputError


def open_source(root: Path | None, categories: list[str] | None) -> Source:
    if root is None or not root.is_dir():
        raise InputError(f"No ShapeNetPart in {root}")
    return Hdf5Release(root, categories)
