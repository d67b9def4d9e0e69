from dataclasses import replace

import h5py
import numpy as np
import pytest

from datamodules.sources import SPLITS, load_split
from datamodules.sources.scanobjectnn import RawScans
from tests.datamodules.sources.checks import assert_holds, assert_same, cut, error_of, resave_like_notepad
from tests.tiny_data import SCAN_LABELS, tiny_shape, write_scanobjectnn


def load(root, split="test", categories=None):
    return load_split("scanobjectnn", root, categories, split)


@pytest.mark.parametrize("raw", [False, True])
def test_chairs_lose_their_background(raw, tmp_path):
    train, val, test = (load(write_scanobjectnn(tmp_path, raw=raw), split) for split in SPLITS)
    assert (len(train), len(val), len(test), test.part_counts) == (5, 2, 3, [5])
    assert len({*train.ids, *val.ids, *test.ids}) == 10
    truth = tiny_shape("chair", "test1", 1800)
    assert_holds(test, 1, replace(truth, parts=SCAN_LABELS[truth.parts] - 1))
    assert "available: chair" in error_of(load, tmp_path, "test", ["airplane"])


def test_other_classes_and_empty_scans_are_left_out(tmp_path):
    with h5py.File(write_scanobjectnn(tmp_path) / "test_objectdataset.h5", "r+") as file:
        file["label"][0], file["parts"][1] = 9, 0
    with pytest.warns(UserWarning, match="shape 1, which is all background"):
        assert load(tmp_path).ids == ["chair/test_objectdataset-2"]


def test_the_split_file_as_people_save_it(tmp_path):
    clean = load(write_scanobjectnn(tmp_path, raw=True))
    resave_like_notepad((tmp_path / "main_split.txt").rename(tmp_path / "split_new.txt"))
    assert_same(load(tmp_path), clean)


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("test_objectdataset.h5", cut, "truncated"),
        ("test1.bin", cut, "does not match its count"),
        ("test1_part.bin", lambda path: path.unlink(), "Missing file"),
        ("test1_part.bin", np.float32([1, 0, 2]).tofile, "1 part labels for 2048 points"),
        ("test1_part.bin", np.float32([2048, *[6] * 4096]).tofile, "from 0 to 5"),
        ("main_split.txt", lambda path: path.write_text("test0.bin 4 test"), "ends in 'test'"),
    ],
)
def test_a_damaged_file_is_named(file, damage, cause, tmp_path):
    damage(next(write_scanobjectnn(tmp_path, raw=not file.endswith(".h5")).rglob(file)))
    message = error_of(load, tmp_path)
    assert file in message and cause in message


def test_the_real_split_file(real_data):
    splits = RawScans(real_data / "release_samples/scanobjectnn", None)._read_splits()
    assert [len(splits[split]) for split in SPLITS] == [285, 32, 78]
