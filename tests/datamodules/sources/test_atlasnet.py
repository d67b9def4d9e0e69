import h5py

from datamodules.sources import SPLITS, load_split
from tests.datamodules.sources.checks import assert_holds, cut, error_of
from tests.tiny_data import tiny_shape, write_atlasnet


def test_the_last_fifth_in_numeric_order_is_the_test_split(tmp_path):
    write_atlasnet(tmp_path, counts=(30, 0, 0), point_count=200)
    splits = [load_split("atlasnet", tmp_path, None, split) for split in SPLITS]
    assert [len(shapes) for shapes in splits] == [22, 2, 6]
    assert [shape_id for shapes in splits for shape_id in shapes.ids] == [f"airplane/{index}" for index in range(30)]
    assert splits[2].parts is None and splits[2].keypoints is None
    assert_holds(splits[2], 0, tiny_shape("airplane", "24", 200))


def test_a_cut_or_foreign_file_is_named(tmp_path):
    path = write_atlasnet(tmp_path) / "02691156.h5"
    cut(path)
    assert str(path) in error_of(load_split, "atlasnet", tmp_path, None, "train")
    h5py.File(path, "w").close()
    assert "pcd/point" in error_of(load_split, "atlasnet", tmp_path, None, "train")
