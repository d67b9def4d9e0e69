from contextlib import nullcontext

import numpy as np
import pytest

from tests.user_shapes import chair_cloud, chair_mesh
from vncore.errors import InputError
from vncore.io import Labels, Shape, check_vocabularies, read_keypoints, read_labels, sample_surface
from vncore.io.formats.ply import write_ply

CLOUD = Shape(chair_cloud(12)[0], name="chair.ply")
MESH = Shape(np.asarray(chair_mesh().vertices), np.asarray(chair_mesh().faces))
NUMBERS = [3, 3, 0, 1, 1, 1, -1, 2, 2, 0, 3, 1]
NAMES = [["seat", "leg 1", "Rücken", "part"][number] for number in NUMBERS]
LABEL_LAYOUTS = [
    ("", "{label}\n"),
    ("\ufefflabel\r\n", "{label}\r\n"),
    ("My chair, scanned in 2024\n\nregion\n", "{label}\n\n"),
    ("# parts\n", '"{label}"\n'),
    ("", "{row},{label}\n"),
    (",0\n", "{row},{label}\n"),
    ("Parts of chair 7;\nid;region\n", "{row};{label}\n"),
    ("", "0.5\t1.{row}\t-2.5\t{label}\n"),
    ("x,y,z,Label,red\n", "1,2,3,{label},255\n"),
]


def write(tmp_path, text):
    (tmp_path / "notes.txt").write_bytes(text.encode())
    return tmp_path / "notes.txt"


@pytest.mark.parametrize("values", [NUMBERS, NAMES])
@pytest.mark.parametrize(("top", "line"), LABEL_LAYOUTS)
def test_labels_as_people_save_them(tmp_path, top, line, values):
    text = top + "".join(line.format(row=row, label=label) for row, label in enumerate(values))
    labels = read_labels(write(tmp_path, text), CLOUD)
    assert labels.values.tolist() == values and not labels.per_face


def test_labels_from_arrays_and_fields(tmp_path):
    np.savetxt(tmp_path / "a.txt", NUMBERS)
    np.savetxt(tmp_path / "row.csv", [NUMBERS], "%d", ",")
    np.save(tmp_path / "a.npy", np.array(NUMBERS, np.float32)[:, None])
    np.savez(tmp_path / "a.npz", points=CLOUD.points, labels=NUMBERS)
    write_ply(tmp_path / "a.ply", dict(zip("xyz", CLOUD.points.T, strict=True)) | {"label": np.int32(NUMBERS)})
    for path in tmp_path.iterdir():
        values = read_labels(path, CLOUD).values
        assert values.tolist() == NUMBERS and values.dtype == np.int64, path


def test_the_count_tells_faces_from_vertices(tmp_path):
    assert read_labels(write(tmp_path, "1\n" * 36), MESH).per_face
    assert not read_labels(write(tmp_path, "1\n" * 24), MESH).per_face


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1\n" * 13, "there are 13 labels, but chair.ply has 12 points"),
        ("7\n" + "1\n" * 12, "there are 13 labels"),
        ("seat\n" * 13, "there are 13 labels"),
        ("label\n" + "seat\n" * 11, "there are 11 labels"),
        ("region\n" + "1\n" * 11, "there are 11 labels"),
        ("4,2\n" * 12, "names one of them 'label'"),
        ("id,label\n" + "0,a\n" * 11 + "11,\n", "line 13 has no label"),
        ("label\n", "no labels"),
    ],
)
def test_unusable_labels_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"notes.txt: .*{cause}"):
        read_labels(write(tmp_path, text), CLOUD)


@pytest.mark.parametrize(
    ("top", "line", "names"),
    [
        ("", "{x} {y} {z}\n", ["0", "1", "2"]),
        ("", "{row}\n", ["0", "1", "2"]),
        ("index\n", "{row}\n", ["0", "1", "2"]),
        ("", "{name},{x},{y},{z}\n", ["nose", "left tip", "tail"]),
        ("", "{name} {x} {y} {z}\n", ["nose", "left tip", "tail"]),
        ("\ufeffLandmarks 2024\r\nz;y;x;Name;note\r\n", "{z};{y};{x};{name};ok\r\n\r\n", ["nose", "left tip", "tail"]),
        ("Landmarks,,,\n,,,\nname,x,y,z\n", "{name},{x},{y},{z}\n", ["nose", "left tip", "tail"]),
        ("", "{name}\t{row}\n", ["nose", "left tip", "tail"]),
        ("vertex,id\n", "{row},1{row}\n", ["19", "12", "15"]),
        ("", "{row},{x},{y},{z}\n", ["9", "2", "5"]),
    ],
)
def test_keypoints_as_people_save_them(tmp_path, top, line, names):
    rows = {"nose": 9, "left tip": 2, "tail": 5}
    lines = [
        line.format(name=name, row=row, **dict(zip("xyz", CLOUD.points[row], strict=True)))
        for name, row in rows.items()
    ]
    keypoints = read_keypoints(write(tmp_path, top + "".join(lines)), CLOUD)
    assert keypoints.names == names and keypoints.points.tolist() == CLOUD.points[[9, 2, 5]].tolist()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("nose,12", "row 12 is not a row of chair.ply"),
        ("-1", "row -1 is not a row"),
        ("0.5,0.25", "row 0.25 is not a row"),
        ("nose,1000,0,0", "same units and pose"),
        ("nose,nan,0,0", "is not on chair.ply"),
        ("nose\ntail", "does not hold x, y and z"),
        ("name,x,y,z\nnose,,,\ntip,1,0,0\ntail,1,0,1", "is not on chair.ply"),
    ],
)
def test_unusable_keypoints_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"notes.txt: .*{cause}"):
        read_keypoints(write(tmp_path, text), CLOUD)


def test_surface_samples_follow_area_and_carry_labels():
    sample, mesh = sample_surface(MESH, 4000, np.random.default_rng(0)), chair_mesh()
    np.testing.assert_allclose(np.bincount(sample.faces), 4000 * mesh.area_faces / mesh.area, atol=1)
    heights = np.einsum(
        "sx,sx->s", sample.points - mesh.triangles_center[sample.faces], mesh.face_normals[sample.faces]
    )
    assert np.abs(heights).max() < 1e-12
    by_face, by_vertex = Labels(np.arange(36) // 12, per_face=True), Labels(np.arange(24) // 8)
    assert sample.labels(by_face).tolist() == sample.labels(by_vertex).tolist()
    assert set(sample.labels(by_face)[:100]) == {0, 1, 2}


@pytest.mark.parametrize(
    ("vocabularies", "cause"),
    [
        ([["seat", "leg"], ["arm", "back"], ["leg", "arm"]], None),
        ([[0, 1], [1.0, 2.0], [-1]], None),
        ([["seat", "leg"], [0, 1]], r"labels of 1 \(0, 1\) and of 0 \(leg, seat\) have none in common"),
        ([[0, 1, -1], [12, 13, -1]], "none in common"),
        ([["seat", "leg"], ["Seat", "leg"]], "0 has the label 'seat' and 1 has 'Seat'"),
    ],
)
def test_the_vocabularies_of_sources_must_meet(vocabularies, cause):
    with pytest.raises(InputError, match=cause) if cause else nullcontext():
        assert check_vocabularies({str(row): np.array(names) for row, names in enumerate(vocabularies)}) is None
