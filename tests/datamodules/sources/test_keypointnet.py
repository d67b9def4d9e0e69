import json
from dataclasses import replace

import pytest

from datamodules.sources import SPLITS, load_split
from tests.datamodules.sources.checks import assert_holds, assert_same, cut, error_of, resave_like_notepad
from tests.tiny_data import tiny_shape, write_keypointnet


def load(root, split="test"):
    return load_split("keypointnet", root, None, split)


def test_clouds_face_x_and_keypoints_go_by_semantic_id(tmp_path):
    shapes = load(write_keypointnet(tmp_path, ["airplane", "motorbike"], (1, 1, 3)))
    assert shapes.parts is None and (shapes.keypoints == -1).any()
    for index, shape_id in enumerate(shapes.ids):
        assert_holds(shapes, index, tiny_shape(*shape_id.split("/")))


def test_listed_knives_are_mirrored_along_the_files_x_axis(tmp_path):
    (write_keypointnet(tmp_path, ["knife"], (1, 1, 2)) / "knife_misaligned.txt").write_text("test1\n")
    shapes, flipped = load(tmp_path), tiny_shape("knife", "test1")
    assert_holds(shapes, 0, tiny_shape("knife", "test0"))
    assert_holds(shapes, 1, replace(flipped, points=flipped.points * [1, 1, -1]))


def test_lists_as_people_save_them(tmp_path):
    clean = load(write_keypointnet(tmp_path, point_count=100))
    with (tmp_path / "splits/test.txt").open("a") as file:
        file.write("03001627-ofacategorynotdownloaded\n")
    resave_like_notepad(tmp_path / "splits/test.txt")
    assert_same(load(tmp_path), clean)


def move_a_keypoint_off_the_cloud(path):
    models = json.loads(path.read_text())
    models[-1]["keypoints"][0]["pcd_info"]["point_index"] = 100
    path.write_text(json.dumps(models))


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("pcds/02691156/test1.pcd", lambda path: path.unlink(), "splits"),
        ("pcds/02691156/test1.pcd", cut, ""),
        ("annotations/airplane.json", cut, "annotations"),
        ("annotations/airplane.json", lambda path: path.write_text("[]"), "lacks model test0"),
        ("annotations/airplane.json", move_a_keypoint_off_the_cloud, "row 100"),
        ("splits/test.txt", lambda path: path.write_text("\n"), "no shapes of airplane"),
        ("splits/test.txt", lambda path: path.write_text("02691156-../../x"), "<synset>-<id>"),
        ("splits/test.txt", lambda path: path.write_text("02691156-test0", "utf-16"), "UTF-8"),
    ],
)
def test_a_damaged_file_is_named(file, damage, cause, tmp_path):
    damage(write_keypointnet(tmp_path, point_count=100) / file)
    message = error_of(load, tmp_path)
    assert str(tmp_path / file) in message and cause in message


def test_real_beds(real_data):
    splits = [load(real_data / "keypointnet", split) for split in SPLITS]
    assert [len(shapes) for shapes in splits] == [102, 14, 30]
    assert all((shapes.keypoints >= 0).any(axis=1).all() for shapes in splits)
