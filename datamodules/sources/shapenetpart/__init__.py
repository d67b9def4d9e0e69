"""ShapeNetPart (Yi et al. 2016), in any of its three releases."""

import zipfile
from pathlib import Path

from ..base import Source
from ..cache import cache_folder
from ..categories import PART_COUNTS, select_categories
from ..files import find_folder, missing_data, reading
from .hdf5_release import Hdf5Release
from .text_release import SPLIT_FOLDER, TextRelease

ARCHIVE = "shapenetcore_partanno_segmentation_benchmark_v0_normal.zip"
SHA256 = "0e26411700bae2da38ee8ecc719ba4db2e6e0133486e258665952ad5dfced0fe"
MIRRORS = [
    f"https://huggingface.co/datasets/cminst/ShapeNet/resolve/main/{ARCHIVE}",
    f"https://huggingface.co/datasets/wangps/shapenet_segmentation/resolve/main/{ARCHIVE}",
]


def open_source(root: Path | None, categories: list[str] | None) -> Source:
    if root is None:
        select_categories(categories, PART_COUNTS, "ShapeNetPart")  # A typo should not cost a download.
        root = _download()
    if folder := find_folder(root, "*_hdf5_file_list.txt"):
        return Hdf5Release(folder, categories)
    if text_folder := _find_in_archive(root) if root.suffix == ".zip" else find_folder(root, SPLIT_FOLDER):
        return TextRelease(text_folder, categories)
    advice = f"Leave out --data.root to download it, or fetch {MIRRORS[0]} and pass that file."
    raise missing_data("ShapeNetPart", root, f"*_hdf5_file_list.txt or {SPLIT_FOLDER}/", advice)


def _find_in_archive(path: Path) -> zipfile.Path | None:
    with reading(path, "a zip archive"):
        top = zipfile.Path(path.resolve())
        return next((folder for folder in (top, *top.iterdir()) if (folder / SPLIT_FOLDER).exists()), None)


def _download() -> Path:
    from ..download import SHAPENET_TERMS, download_archive

    target = cache_folder() / "shapenetpart" / ARCHIVE
    download_archive(
        MIRRORS,
        target,
        SHA256,
        notice=f"Downloading ShapeNetPart (Yi et al. 2016, 707 MB) to {target}. {SHAPENET_TERMS}",
        advice=f"Fetch that file by other means and put it at {target}, or pass your copy with --data.root.",
    )
    return target
