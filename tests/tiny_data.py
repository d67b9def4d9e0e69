"""Tiny data sets of generated shapes, written in each real on-disk format.

Every writer takes a folder, category names and the `(train, val, test)` shapes per category, and returns the folder.
Shapes are named `<split><index>`, and `tiny_shape` gives the truth about each.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from datamodules.sources.base import SourceShape
from datamodules.sources.categories import FIRST_PART_IDS, PART_COUNTS, SYNSETS, canonical_name
from datamodules.sources.generated import generate_shape
from datamodules.sources.generated.designs import DESIGNS
from datamodules.sources.splits import SPLITS

Counts = tuple[int, int, int]
COUNTS = (4, 3, 3)
SCAN_LABELS = np.array([2, 5, 4, 3])
"""ScanObjectNN's numbers for a generated chair's back, seat, leg and arm."""


def tiny_shape(category: str, name: str, point_count: int = 2048) -> SourceShape:
    """A category that the generator lacks borrows the chair's geometry."""
    category = canonical_name(category)
    shape = generate_shape(category if category in DESIGNS else "chair", f"{category} {name}", point_count)
    return replace(shape, category=category, name=name, parts=shape.parts % PART_COUNTS.get(category, 4))


def _shapes(categories: Sequence[str], counts: Counts, split: str, point_count: int = 2048) -> Iterator[SourceShape]:
    """Categories are interleaved, as in the published files."""
    for index in range(counts[SPLITS.index(split)]):
        for category in categories:
            yield tiny_shape(category, f"{split}{index}", point_count)


def _new_file(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _write_lines(path: Path, lines: Sequence[object]) -> None:
    _new_file(path).write_text("".join(f"{line}\n" for line in lines))


def write_shapenetpart_hdf5(root: Path, categories: Sequence[str] = ("airplane",), counts: Counts = COUNTS) -> Path:
    for split in SPLITS:
        shapes = list(_shapes(categories, counts, split))
        chunks = {f"ply_data_{split}{start // 5}.h5": shapes[start : start + 5] for start in range(0, len(shapes), 5)}
        _write_lines(root / f"{split}_hdf5_file_list.txt", list(chunks))
        for name, chunk in chunks.items():
            with h5py.File(root / name, "w") as file:
                file["data"] = np.float32([shape.points for shape in chunk])
                file["label"] = np.uint8([[list(PART_COUNTS).index(shape.category)] for shape in chunk])
                file["pid"] = np.uint8([shape.parts + FIRST_PART_IDS[shape.category] for shape in chunk])
    return root


def write_shapenetpart_text(
    root: Path,
    categories: Sequence[str] = ("airplane",),
    counts: Counts = COUNTS,
    normals: bool = True,
    point_count: int = 300,
) -> Path:
    """The `_v0_normal` release, or `_v0` without `normals`."""
    for split in SPLITS:
        entries = []
        for shape in _shapes(categories, counts, split, point_count):
            folder = root / SYNSETS[shape.category]
            entries.append(f"shape_data/{folder.name}/{shape.name}")
            if normals:
                labels = shape.parts + FIRST_PART_IDS[shape.category]
                table = np.column_stack([shape.points, np.tile([0, 1, 0], (point_count, 1)), labels])
                np.savetxt(_new_file(folder / f"{shape.name}.txt"), table, fmt="%.6f")
            else:
                np.savetxt(_new_file(folder / "points" / f"{shape.name}.pts"), shape.points, fmt="%.6f")
                _write_lines(folder / "points_label" / f"{shape.name}.seg", shape.parts + 1)
        _new_file(root / "train_test_split" / f"shuffled_{split}_file_list.json").write_text(json.dumps(entries))
    return root


def write_keypointnet(
    root: Path, categories: Sequence[str] = ("airplane",), counts: Counts = COUNTS, point_count: int = 2048
) -> Path:
    header = (
        "VERSION .7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F U\nCOUNT 1 1 1 1\n"
        f"WIDTH {point_count}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {point_count}\nDATA ascii"
    )
    annotations: dict[str, list] = {}
    for split in SPLITS:
        shapes = list(_shapes(categories, counts, split, point_count))
        _write_lines(root / "splits" / f"{split}.txt", [f"{SYNSETS[shape.category]}-{shape.name}" for shape in shapes])
        for shape in shapes:
            synset = SYNSETS[shape.category]
            points = shape.points[:, ::-1] * [1, 1, -1]  # facing -z
            path = _new_file(root / "pcds" / synset / f"{shape.name}.pcd")
            np.savetxt(path, points, fmt="%.6f %.6f %.6f 8421504", header=header, comments="")
            keypoints = [
                {"xyz": points[row].tolist(), "semantic_id": semantic_id, "pcd_info": {"point_index": row}}
                for semantic_id, row in reversed(shape.keypoints.items())
            ]
            model = {"class_id": synset, "model_id": shape.name, "keypoints": keypoints}
            annotations.setdefault(shape.category.replace("motorbike", "motorcycle"), []).append(model)
    for category, models in annotations.items():
        _new_file(root / "annotations" / f"{category}.json").write_text(json.dumps(models))
    if "knife" in annotations:
        _write_lines(root / "knife_misaligned.txt", [])
    return root


def write_scanobjectnn(
    root: Path, categories: Sequence[str] = ("chair",), counts: Counts = COUNTS, raw: bool = False
) -> Path:
    """Chairs on a floor. The format has no val split, so the reader chooses its own from train and val together."""
    assert list(categories) == ["chair"]
    floor = np.random.default_rng(0).uniform((-2, -1, -2), (2, -1, 2), (248, 3))
    rows = ["bag0.bin\t0"]
    for prefix, splits in (("training", ("train", "val")), ("test", ("test",))):
        shapes = [shape for split in splits for shape in _shapes(categories, counts, split, 2048 - len(floor))]
        clouds = np.float32([np.concatenate([floor, shape.points]) for shape in shapes])
        parts = np.array([np.concatenate([np.zeros(len(floor), int), SCAN_LABELS[shape.parts]]) for shape in shapes])
        if not raw:
            with h5py.File(_new_file(root / f"{prefix}_objectdataset.h5"), "w") as file:
                file["data"], file["label"], file["parts"] = clouds, np.full(len(shapes), 4), parts[..., None]
            continue
        for shape, cloud, labels in zip(shapes, clouds, parts, strict=True):
            rows.append(f"{shape.name}.bin\t4" + "\tt" * (prefix == "test"))
            for suffix, table in (("", np.pad(cloud, ((0, 0), (0, 8)))), ("_part", np.c_[0 * labels, labels])):
                np.float32([len(table), *table.ravel()]).tofile(_new_file(root / "chair" / f"{shape.name}{suffix}.bin"))
        _write_lines(root / "main_split.txt", rows)
    return root


def write_atlasnet(
    root: Path, categories: Sequence[str] = ("airplane",), counts: Counts = COUNTS, point_count: int = 3000
) -> Path:
    """The format splits by position, so only the sum of `counts` matters: 10 shapes give 6, 2 and 2."""
    for category in categories:
        with h5py.File(_new_file(root / f"{SYNSETS[canonical_name(category)]}.h5"), "w") as file:
            for index in range(sum(counts)):
                file[f"pcd/point/{index}"] = np.float32(tiny_shape(category, str(index), point_count).points)
    return root


def write_folder(
    root: Path,
    categories: Sequence[str] = ("airplane",),
    counts: Counts = COUNTS,
    labels: bool = True,
    keypoints: bool = True,
    lists: bool = True,
    point_count: int = 500,
) -> Path:
    """One sub-folder of XYZ clouds per category."""
    for split in SPLITS:
        shapes = list(_shapes(categories, counts, split, point_count))
        if lists:
            _write_lines(root / f"{split}.txt", [f"{shape.id}.xyz" for shape in shapes])
        for shape in shapes:
            np.savetxt(_new_file(root / f"{shape.id}.xyz"), shape.points, fmt="%.6f")
            if labels:
                _write_lines(root / f"{shape.id}.labels.txt", shape.parts)
            if keypoints:
                rows = [f"{key},{x:.6f},{y:.6f},{z:.6f}" for key, (x, y, z) in keypoint_positions(shape).items()]
                _write_lines(root / f"{shape.id}.keypoints.csv", ["name,x,y,z", *rows])
    return root


def keypoint_positions(shape: SourceShape) -> dict[int, np.ndarray]:
    return {semantic_id: shape.points[row] for semantic_id, row in shape.keypoints.items()}
