import os

import numpy as np
import pytest

from vncore.errors import InputError
from vncore.io import FoundShape, find_shapes


def write(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(root / name, np.eye(3))
    return root


def found(root, **options):
    return [shape.path.relative_to(root).as_posix() for shape in find_shapes(root, **options).shapes]


def test_companions_are_paired_and_are_not_shapes(tmp_path):
    write(tmp_path, "a.ply", "a.labels.txt", "A.Keypoints.CSV", "b.xyz", "b_labels.txt", "c.xyz", "c.seg")
    write(tmp_path, "d.obj", "d.xyz", "d.xyz.labels.csv", "README.txt", "readme_first.txt", "train.txt", ".e.xyz")
    assert find_shapes(tmp_path).complete() == [
        FoundShape(tmp_path / "a.ply", tmp_path / "a.labels.txt", tmp_path / "A.Keypoints.CSV"),
        FoundShape(tmp_path / "b.xyz", tmp_path / "b_labels.txt"),
        FoundShape(tmp_path / "c.xyz", tmp_path / "c.seg"),
        FoundShape(tmp_path / "d.obj"),
        FoundShape(tmp_path / "d.xyz", tmp_path / "d.xyz.labels.csv"),
    ]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["b.labels.txt"], "no shape file named b"),
        (["a.labels.txt", "a.seg"], "both hold the labels"),
        (["a.obj", "a.labels.txt"], "could belong to a.obj or a.xyz"),
    ],
)
def test_unclear_companions_are_reported(tmp_path, names, cause):
    contents = find_shapes(write(tmp_path, "a.xyz", *names))
    assert tmp_path / "a.xyz" in [shape.path for shape in contents.shapes]
    with pytest.raises(InputError, match=cause):
        contents.complete()


def test_other_tables_are_told_by_their_content(tmp_path):
    others = {
        "parts.txt": "seat\nleg 1\n" * 40,
        "numbers.txt": "1\n2\n" * 4000,
        "points.csv": "name,x,y,z\ntop,1,2,3\nfoot,4,5,6",
        "notes.txt": "Scanned on 2024-01-02.\nSee chair 1, 2 and 3.",
        "votes.csv": "row,label,share\n" + "0,1,0.5\n" * 40,
        "keypoints.txt": "1 2 3",
    }
    shapes = {
        "a.csv": "name;x;y;z\n" + "p;NA;1,5;2\n" * 4000,
        "empty.txt": "",
        "scan_with_labels.txt": "1 2 3 a\n" * 40,
    }
    for name, text in (others | shapes).items():
        (tmp_path / name).write_text(text, "utf-16" if name == "a.csv" else "utf-8")
    np.save(tmp_path / "parts.npy", np.arange(99))
    assert found(tmp_path) == sorted(shapes)
    assert {path.name for path in find_shapes(tmp_path).other_tables} == {*others, "parts.npy"}


def test_links_are_followed_once(tmp_path):
    root = write(tmp_path, "in/real/a.xyz", "elsewhere/b.xyz", "beside.xyz") / "in"
    for link, target in {"linked": "elsewhere", "alias": "in/real", "real/loop": "in", "up": "."}.items():
        (root / link).symlink_to(tmp_path / target)
    (root / "self").symlink_to(root / "self")
    assert found(root) == ["linked/b.xyz", "real/a.xyz"]


def test_results_and_runs_are_passed_over_unless_asked_for(tmp_path):
    write(tmp_path, "a.xyz", "b.xyz", "out/a.xyz", "out/rotations.json", "new/a.xyz")
    write(tmp_path, "runs/1/config.yaml", "runs/1/metrics.csv")
    assert found(tmp_path, skip=[tmp_path / "new", tmp_path / "b.xyz"]) == ["a.xyz"]
    assert found(tmp_path / "out") == ["a.xyz"]


def test_an_unreadable_folder_is_reported(tmp_path, monkeypatch):
    def scandir(folder, real=os.scandir):
        if folder.name == "locked":
            raise PermissionError(13, "Permission denied")
        return real(folder)

    write(tmp_path, "a.xyz", "locked/b.xyz")
    monkeypatch.setattr(os, "scandir", scandir)
    assert found(tmp_path) == ["a.xyz"]
    assert find_shapes(tmp_path).unreadable == {
        tmp_path / "locked": f"{tmp_path / 'locked'}: cannot be read: Permission denied"
    }
