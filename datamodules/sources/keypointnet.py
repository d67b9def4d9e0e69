"""KeypointNet (You et al. 2020), as published."""

from collections.abc import Iterator
from pathlib import Path

from vncore.errors import InputError
from vncore.io import read_shape

from .base import Source, SourceShape
from .cache import cache_folder
from .categories import SYNSETS, canonical_name, select_categories
from .files import find_folder, missing_data, read_json, read_lines, reading
from .splits import SPLITS, Split, make_disjoint

DATA_URL = "https://huggingface.co/datasets/qq456cvb/KeypointNet/resolve/main"
SPLITS_URL = "https://raw.githubusercontent.com/qq456cvb/KeypointNet/master"
PUBLISHED_NAMES = (
    *("airplane", "bathtub", "bed", "bottle", "cap", "car", "chair", "guitar"),
    *("helmet", "knife", "laptop", "motorcycle", "mug", "skateboard", "table", "vessel"),
)
MISALIGNED_KNIVES = "knife_misaligned.txt"

_ANNOTATIONS = {canonical_name(name): f"annotations/{name}.json" for name in PUBLISHED_NAMES}
_WHERE_TO_GET = (
    "annotations/ and pcds/ from https://huggingface.co/datasets/qq456cvb/KeypointNet"
    " and splits/ from https://github.com/qq456cvb/KeypointNet"
)


class KeypointNet(Source):
    def __init__(self, root: Path, categories: list[str] | None) -> None:
        self.root = root
        present = [name for name, file in _ANNOTATIONS.items() if (root / file).exists()]
        self.categories = select_categories(categories, present, root)
        self.keypoints = {name: _read_annotations(root / _ANNOTATIONS[name]) for name in self.categories}
        semantic_ids = [key for models in self.keypoints.values() for rows in models.values() for key in rows]
        self.keypoint_count = max(semantic_ids, default=-1) + 1

    def split_origin(self, split: Split) -> Path:
        return self.root / _split_file(split)

    def read(self, split: Split) -> Iterator[SourceShape]:
        listed = _read_splits(self.root)[split]
        for category in self.categories:
            annotations = self.root / _ANNOTATIONS[category]
            mirrored = self._misaligned_knives() if category == "knife" else set()
            for name in (name for synset, name in listed if synset == SYNSETS[category]):
                path = self.root / _cloud_file(SYNSETS[category], name)
                if not path.is_file():
                    raise InputError(f"Missing file: {path} (listed in {self.split_origin(split)})")
                if name not in self.keypoints[category]:
                    raise InputError(f"{annotations} lacks model {name} (listed in {self.split_origin(split)})")
                # The files face -z: (x, y, z) -> (-z, y, x) turns them to face +x.
                points = read_shape(path).points[:, ::-1] * (-1, 1, -1 if name in mirrored else 1)
                yield SourceShape(
                    category, name, f"{path} with {annotations}", points, None, self.keypoints[category][name]
                )

    def _misaligned_knives(self) -> set[str]:
        lines = read_lines(self.root / MISALIGNED_KNIVES, "KeypointNet's list of knives whose x axis is flipped")
        return {line.rpartition("-")[2] for line in lines}


def _split_file(split: Split) -> str:
    return f"splits/{split}.txt"


def _cloud_file(synset: str, name: str) -> str:
    return f"pcds/{synset}/{name}.pcd"


def _read_splits(root: Path) -> dict[Split, list[tuple[str, str]]]:
    return make_disjoint({split: list(_read_split(root / _split_file(split))) for split in SPLITS})


def _read_split(path: Path) -> Iterator[tuple[str, str]]:
    for line in read_lines(path, "a list of <synset>-<id>"):
        synset, _, name = line.partition("-")
        # Ids become paths in the cache, so they must not be able to point outside it.
        if synset not in SYNSETS.values() or not name.replace("-", "").replace("_", "").isalnum():
            raise InputError(f"{path}: {line[:60]!r} is not of the form <synset>-<id>")
        yield synset, name


def _read_annotations(path: Path) -> dict[str, dict[int, int]]:
    expected = "KeypointNet annotations"
    with reading(path, expected):
        return {
            model["model_id"]: {
                int(keypoint["semantic_id"]): int(keypoint["pcd_info"]["point_index"])
                for keypoint in model["keypoints"]
            }
            for model in read_json(path, expected)
        }


def _download(categories: list[str]) -> Path:
    from .download import SHAPENET_TERMS, download_files

    root = cache_folder() / "keypointnet"

    def fetch(what: str, base_url: str, files: list[str]) -> None:
        download_files(
            {root / file: f"{base_url}/{file}" for file in files},
            notice=f"Downloading KeypointNet's {what} (You et al. 2020, MIT licence) to {root}. {SHAPENET_TERMS}",
            advice=f"Run again to resume, or put {_WHERE_TO_GET} in {root}, or pass your copy with --data.root.",
        )

    fetch("split lists", SPLITS_URL, [_split_file(split) for split in SPLITS])
    synsets = {SYNSETS[name] for name in categories}
    clouds = [_cloud_file(*entry) for listed in _read_splits(root).values() for entry in listed if entry[0] in synsets]
    labels = [_ANNOTATIONS[name] for name in categories] + [MISALIGNED_KNIVES] * ("knife" in categories)
    fetch("keypoints and clouds", DATA_URL, labels + clouds)
    return root


def open_source(root: Path | None, categories: list[str] | None) -> Source:
    root = root or _download(select_categories(categories, _ANNOTATIONS, "KeypointNet"))
    if not (folder := find_folder(root, "annotations/*.json")):
        advice = f"Leave out --data.root to download it, or fetch {_WHERE_TO_GET}."
        raise missing_data("KeypointNet", root, "annotations/<category>.json", advice)
    return KeypointNet(folder, categories)
