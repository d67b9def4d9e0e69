import json
import shutil
from functools import partial

import h5py
import numpy as np
import pytest

from datamodules.sources import PART_COUNTS, SPLITS, load_split, prepare
from datamodules.sources.categories import FIRST_PART_IDS, SYNSETS
from datamodules.sources.shapenetpart import text_release
from tests.datamodules.sources.checks import assert_holds, assert_same, cut, error_of, resave_like_notepad
from tests.tiny_data import tiny_shape, write_shapenetpart_hdf5, write_shapenetpart_text

write_v0 = partial(write_shapenetpart_text, normals=False)


def load(root, split="train", categories=None):
    return load_split("shapenetpart", root, categories, split)


def test_global_part_ids_are_the_published_ones():
    assert [FIRST_PART_IDS[name] for name in ("airplane", "chair", "motorbike", "table")] == [0, 12, 30, 47]


@pytest.mark.parametrize(
    ("write", "point_count"), [(write_shapenetpart_hdf5, 2048), (write_shapenetpart_text, 300), (write_v0, 300)]
)
def test_every_release_gives_all_sixteen_categories(write, point_count, tmp_path):
    write(tmp_path / "unpacked", list(PART_COUNTS), (0, 0, 1))
    shapes = load(tmp_path, "test")
    assert shapes.part_counts == list(PART_COUNTS.values())
    for index, category in enumerate(PART_COUNTS):
        assert_holds(shapes, index, tiny_shape(category, "test0", point_count))
    assert ("train_hdf5" if point_count == 2048 else "shuffled_train") in error_of(load, tmp_path, "train")


def test_two_releases_side_by_side_need_a_choice(tmp_path):
    write_v0(tmp_path / "v0"), write_shapenetpart_text(tmp_path / "v0_normal")
    assert "v0_normal" in error_of(load, tmp_path)


def test_hdf5_lists_as_people_save_them(tmp_path):
    clean = load(write_shapenetpart_hdf5(tmp_path, counts=(7, 1, 1)))
    listing = tmp_path / "train_hdf5_file_list.txt"
    listing.write_text("data/hdf5_data/ply_data_train0.h5\nC:\\data\\ply_data_train1.h5")
    resave_like_notepad(listing)
    assert_same(load(tmp_path), clean)


def rewrite(key, change):
    def damage(path):
        with h5py.File(path, "r+") as file:
            values = file.pop(key)[:]
            if change:
                file[key] = change(values)

    return damage


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (cut, "truncated"),
        (lambda path: path.unlink(), "Missing file"),
        (lambda path: path.write_text("<html>"), "signature"),
        (rewrite("pid", None), "pid"),
        (rewrite("pid", lambda labels: labels[:, :-1]), "2047 part labels for 2048 points"),
        (rewrite("pid", lambda labels: labels[:-1]), "different numbers"),
        (rewrite("pid", lambda labels: labels + 12), "outside 0-3"),
        (rewrite("label", lambda labels: labels + 39), "39"),
        (rewrite("data", lambda points: points * np.nan), "NaN"),
    ],
)
def test_a_damaged_hdf5_file_is_named(damage, cause, tmp_path):
    path = write_shapenetpart_hdf5(tmp_path, counts=(2, 1, 1)) / "ply_data_train0.h5"
    damage(path)
    message = error_of(load, tmp_path)
    assert str(path) in message and cause in message


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("02691156/points/train1.pts", None, "shuffled_train_file_list.json"),
        ("02691156/points/train1.pts", "", "empty"),
        ("02691156/points/train1.pts", "0 1 2\n0 1", "columns"),
        ("02691156/points/train1.pts", "0 nan 2\n" * 300, "NaN"),
        ("02691156/points_label/train1.seg", "1\n" * 299, "299 part labels for 300 points"),
        ("02691156/points_label/train1.seg", "0\n" * 300, "outside 1-4"),
        ("train_test_split/shuffled_train_file_list.json", '["shape_data/', "JSON"),
        ("train_test_split/shuffled_train_file_list.json", "[]", "no shapes of airplane"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_damaged_text_file_is_named_even_after_caching(file, text, cause, tmp_path):
    load(write_v0(tmp_path, counts=(2, 1, 1)))
    (tmp_path / file).unlink() if text is None else (tmp_path / file).write_text(text)
    message = error_of(load, tmp_path)
    assert str(tmp_path / file) in message and cause in message


def test_a_shape_in_two_lists_stays_in_the_later_split(tmp_path):
    listing = write_v0(tmp_path) / "train_test_split/shuffled_test_file_list.json"
    listing.write_text(json.dumps([*json.loads(listing.read_text()), "shape_data/02691156/train0"]))
    resave_like_notepad(listing)
    assert ["airplane/train0" in load(tmp_path, split).ids for split in SPLITS] == [False, False, True]


def test_text_is_parsed_once_and_the_root_is_not_written(tmp_path, monkeypatch):
    files = sorted(write_v0(tmp_path).rglob("*"))
    prepare("shapenetpart", tmp_path, None)
    monkeypatch.delattr(text_release, "_parse")
    assert [len(load(tmp_path, split)) for split in SPLITS] == [4, 3, 3]
    assert sorted(tmp_path.rglob("*")) == files


def test_the_cache_is_rebuilt_when_it_or_its_source_changes(tmp_path, cache):
    clean = load(write_v0(tmp_path))
    cut(next(cache.rglob("*.h5")))
    assert_same(load(tmp_path), clean)
    (tmp_path / "02691156/points_label/train0.seg").write_text("2\r\n" * 300)
    assert (load(tmp_path).parts[0] == 1).all()


def test_an_interrupted_parse_leaves_no_cache(tmp_path, cache, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    write_v0(tmp_path)
    monkeypatch.setattr(h5py.Group, "__setitem__", interrupt)
    with pytest.raises(KeyboardInterrupt):
        load(tmp_path)
    assert not [path for path in cache.rglob("*") if path.is_file()]


def test_an_unwritable_cache_names_the_variable(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("RIST_CHOIR_CACHE", str(tmp_path / "file"))
    assert "RIST_CHOIR_CACHE" in error_of(load, write_v0(tmp_path / "data"))


def test_an_archive_loads_like_its_folder(tmp_path):
    folder = write_shapenetpart_text(tmp_path / "release")
    assert_same(load(shutil.make_archive(tmp_path / "copy", "zip", tmp_path, "release")), load(folder))


def test_real_hdf5_counts(real_data):
    root = real_data / "shapenetpart"
    assert [len(load(root, split, ["cap", "motorcycle"])) for split in SPLITS] == [39 + 125, 5 + 26, 11 + 51]


@pytest.mark.parametrize(("release", "suffix"), [("v0", "pts"), ("v0_normal", "txt")])
def test_real_text_files(release, suffix, real_data, tmp_path):
    samples = real_data / "release_samples" / release
    (tmp_path / SYNSETS["table"]).symlink_to(samples / SYNSETS["table"])
    entries = [f"shape_data/{SYNSETS['table']}/{path.stem}" for path in samples.glob(f"04379243/**/*.{suffix}")]
    (tmp_path / "train_test_split").mkdir()
    for split in SPLITS:
        (tmp_path / f"train_test_split/shuffled_{split}_file_list.json").write_text(json.dumps(entries))
    tables = load(tmp_path, "test")
    for points, parts in zip(tables.points, tables.parts, strict=True):
        assert points[parts == 0, 1].mean() > points[parts == 1, 1].mean(), "the top lies above the legs"
