from dataclasses import replace

import numpy as np
import pytest
import trimesh

from datamodules.sources import SPLITS, load_split
from tests.datamodules.sources.checks import assert_holds, assert_same, error_of, resave_like_notepad
from tests.tiny_data import tiny_shape, write_folder
from tests.user_shapes import TURN

ROD = np.array([[0, 0, 0], [1, 0, 0], [2, 0, 0.1], [3, 0.1, 0]])


def load(root, split="test"):
    return load_split("folder", root, None, split)


def write(root, files):
    """Write each text, or for None a four-point cloud unlike the others."""
    for number, (name, text) in enumerate(files.items()):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(root / name, ROD * [1, 1 + number, 1]) if text is None else (root / name).write_text(text)
    return root


def parts_along_x(shapes, index):
    return shapes.parts[index][np.unique(shapes.points[index, :, 0], return_index=True)[1]].tolist()


def test_a_new_category_keeps_its_labels_and_keypoints(tmp_path):
    shapes = load(write_folder(tmp_path, ["airplane", "throne"]))
    assert shapes.category_names == ["airplane", "throne"]
    for index, shape_id in enumerate(shapes.ids):
        assert_holds(shapes, index, tiny_shape(*shape_id.split("/"), 500))


def test_a_bare_folder_is_one_category_split_the_same_way_anywhere(tmp_path):
    files = dict.fromkeys(f"{index}.xyz" for index in range(30)) | {"README.txt": "Rods", "._0.xyz": "", "a.png": ""}
    here, there = (write(tmp_path / name / "Rods", files) for name in ("here", "there"))
    splits = [load(here, split) for split in SPLITS]
    assert [len(shapes) for shapes in splits] == [24, 3, 3]
    assert (splits[0].category_names, splits[0].parts, splits[0].keypoints) == (["rods"], None, None)
    assert_same(load(there), splits[2])


def test_the_few_labelled_shapes_are_the_ones_scored(tmp_path):
    write(tmp_path, dict.fromkeys(f"{index}.xyz" for index in range(20)))
    write(tmp_path, {f"{index}.seg": "1\n1\n2\n2" for index in range(4)})
    assert load(tmp_path, "train").parts is None
    assert all((load(tmp_path, split).parts >= 0).all() for split in ("val", "test"))


@pytest.mark.parametrize("pattern", ["rod/{split}/{index}.xyz", "{split}/rod/{index}.xyz"])
def test_split_folders_with_val_drawn_from_train(pattern, tmp_path):
    counts = {"train": 7, "Test": 3}
    write(tmp_path, {pattern.format(split=name, index=i): None for name in counts for i in range(counts[name])})
    write(tmp_path, {"metadata.csv": "name,author"})
    assert [len(load(tmp_path, split)) for split in SPLITS] == [5, 2, 3]
    assert load(tmp_path).ids == [f"rod/Test/{index}" for index in range(3)]


def test_lists_as_people_write_them(tmp_path):
    clean = load(write_folder(tmp_path))
    (tmp_path / "test.txt").write_text(f"# held out\n.\\airplane\\test0.xyz\ntest1\n{tmp_path}/airplane/test2.xyz")
    resave_like_notepad(tmp_path / "test.txt")
    assert_same(load(tmp_path), clean)


def test_shapes_outside_a_lone_test_list_are_trained_on(tmp_path):
    write(tmp_path, dict.fromkeys(f"{index}.xyz" for index in range(8)) | {"splits/test.txt": "0\n1\n2"})
    assert [len(load(tmp_path, split)) for split in SPLITS] == [3, 2, 3]


@pytest.mark.parametrize(
    ("train", "test"), [("arm\nleg\nleg\nleg", "seat\n-1\nleg\nleg"), ("2\n9\n9\n9", "10\n-1\n9\n9")]
)
def test_parts_are_numbered_alike_in_every_split(train, test, tmp_path):
    files = {"train/a.xyz": None, "train/a.labels.txt": train, "test/b.xyz": None, "test/b.labels.txt": test}
    write(tmp_path, files | {"test/c.xyz": None})
    assert parts_along_x(load(tmp_path, "train"), 0) == [0, 1, 1, 1]
    assert [parts_along_x(load(tmp_path), index) for index in range(2)] == [[2, -1, 1, 1], [-1] * 4]
    assert load(tmp_path).part_counts == [3]


def test_a_scan_with_gaps_and_its_own_label_field(tmp_path):
    header = "VERSION .7\nFIELDS x y z label\nSIZE 4 4 4 4\nTYPE F F F U\nCOUNT 1 1 1 1\nWIDTH 2\nHEIGHT 2\nPOINTS 4\n"
    write(tmp_path, {"test/a.pcd": header + "DATA ascii\n0 0 0 1\nnan nan nan 1\n1 0 0 2\n2 1 0 1\n"})
    assert parts_along_x(load(tmp_path), 0) == [0, 1, 0]


def test_a_mesh_is_sampled_with_its_face_labels_and_exact_keypoints(tmp_path):
    box = trimesh.creation.box()
    labels = "\n".join(np.where(box.face_normals[:, 1] > 0.5, "lid", "wall"))
    write(tmp_path, {"test/box.labels.txt": labels, "test/box.keypoints.txt": "top .5 .5 .5\nbottom -.5 -.5 -.5"})
    box.export(tmp_path / "test/box.off")
    shapes = load(tmp_path)
    points, is_lid = shapes.points[0], shapes.parts[0] == 0
    assert is_lid.mean() == pytest.approx(1 / 6, abs=0.01)
    np.testing.assert_allclose(points[is_lid, 1], points[:, 1].max(), atol=1e-6)
    np.testing.assert_allclose(points[shapes.keypoints[0]], [points.min(axis=0), points.max(axis=0)], atol=1e-6)


def test_outlier_rows_and_gaps_are_left_out_as_the_commands_do(tmp_path):
    truth = tiny_shape("airplane", "test0", 500)
    (tmp_path / "airplane/test").mkdir(parents=True)
    np.savetxt(tmp_path / "airplane/test/a.xyz", np.vstack([[9999] * 3, [np.nan] * 3, truth.points]))
    np.savetxt(tmp_path / "airplane/test/a.seg", [0, 0, *truth.parts], "%d")
    assert_holds(load(tmp_path), 0, truth)


@pytest.mark.parametrize("folders", [("train", "test"), (".", ".")])
def test_no_copy_of_a_held_out_shape_is_trained_on(tmp_path, folders):
    for index in range(6):
        points = tiny_shape("airplane", str(index), 100).points
        for folder in folders:
            (tmp_path / folder).mkdir(exist_ok=True)
        np.save(tmp_path / folders[0] / f"{index}.npy", points)
        if folders[1] == "." or index < 2:
            np.savetxt(tmp_path / folders[1] / f"{index}copy.xyz", 100 * points[::-1] @ TURN, "%.4f")
    with pytest.warns(UserWarning, match=r"Leaving out .*(\d)\w*\.\w+ \(train\), the same shape as .*/\1\w*\.\w+ "):
        splits = [{name.rpartition("/")[2][0] for name in load(tmp_path, split).ids} for split in SPLITS]
    assert [len(names) for names in splits] == [2, 2, 2] and len(set().union(*splits)) == 6


def test_a_test_folder_is_held_out_beside_a_list(tmp_path):
    names = [f"{split}/{split}{index}.xyz" for split in ("train", "test") for index in range(4)]
    write(tmp_path, dict.fromkeys(names) | {"val.txt": "train0"})
    ids = [[name.rpartition("/")[2] for name in sorted(load(tmp_path, split).ids)] for split in SPLITS]
    assert ids == [["train1", "train2", "train3"], ["train0"], ["test0", "test1", "test2", "test3"]]


def test_results_count_only_where_their_inputs_are_absent(tmp_path):
    records = {"upright/rotations.json": "{}", "bar/rotations.json": "{}"}
    write(tmp_path, dict.fromkeys(["rod/test/a.xyz", "upright/test/a.xyz", "bar/test/b.xyz"]) | records)
    with pytest.warns(UserWarning, match="Leaving out .*upright"):
        assert load(tmp_path).ids == ["bar/test/b", "rod/test/a"]


def test_an_edited_file_is_read_again(tmp_path):
    load(write_folder(tmp_path))
    write(tmp_path, {"airplane/test0.labels.txt": "1\r\n" * 500})
    assert_holds(load(tmp_path), 0, replace(tiny_shape("airplane", "test0", 500), parts=np.ones(500)))


@pytest.mark.parametrize(
    ("files", "named", "cause"),
    [
        ({"test.txt": "a\nabsent.xyz"}, "test.txt", "Missing file: absent.xyz"),
        ({"test.txt": "\n"}, "test.txt", "no shapes"),
        ({"test.txt": "a", "other/a.xyz": None}, "test.txt", "names 2 files"),
        ({"test.txt": "a", "splits/test.txt": "a"}, "test.txt", "same split"),
        ({"rod/test.txt": "a"}, "test.txt", "move its lines"),
        ({}, "test/", "too few shapes"),
        ({"rod/a.labels.txt": "1\n2\n2"}, "a.labels.txt", "3 labels"),
        ({"rod/b.labels.txt": "1\n2\n2\n2"}, "b.labels.txt", "no shape file"),
        ({"rod/a.txt": "1\n2\n2\n2"}, "a.txt", "Labels go in a.labels.txt"),
        ({"rod/a.seg": "1\n2\n2\n2", "rod/b.xyz": None, "rod/b.seg": "a\nb\nb\nb"}, "b.xyz", "use one kind"),
        ({"rod/a.keypoints.txt": "tip 0 0 0\ntip 1 0 0"}, "a.keypoints.txt", "named tip"),
        ({"rod/b.xyz": "nan nan nan"}, "b.xyz", "too few"),
        ({"rod/a.seg": "seat\n" * 4, "rod/b.xyz": None, "rod/b.seg": "Seat\n" * 4}, "b.xyz", "'Seat'"),
        ({"rod/a.keypoints.txt": "tip 0", "rod/b.xyz": None, "rod/b.keypoints.txt": "Tip 0"}, "b.xyz", "'Tip'"),
        ({"rod/b.ply": "ply\nformat"}, "b.ply", ""),
        ({"02691156/a.xyz": None, "airplane/a.xyz": None}, "a.xyz", "rename one"),
    ],
)
def test_a_faulty_folder_names_the_file(files, named, cause, tmp_path):
    message = error_of(load, write(tmp_path, {"rod/a.xyz": None} | files))
    assert named in message and cause in message


def test_real_user_files(real_data, tmp_path):
    files = [path for path in (real_data / "user_files").iterdir() if path.suffix not in (".md", ".mtl", ".txt")]
    (tmp_path / "test").mkdir()
    for index, path in enumerate(files):
        (tmp_path / "test" / f"{index}{path.suffix}").symlink_to(path)
    shapes = load(tmp_path)
    assert len(shapes) == len(files) and np.isfinite(shapes.points).all()
