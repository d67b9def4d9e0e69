from contextlib import nullcontext

import numpy as np
import pytest

from tests.user_shapes import TURN, chair_cloud, chair_mesh
from vncore.errors import InputError
from vncore.io import Labels, Shape, check_vocabularies, read_keypoints, read_labels, read_shape, sample_surface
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
    ("", "{x}\t{y}\t{z}\t{label}\n"),
    ("x,y,z,Label,red\n", "{x:.2f},{y:.2f},{z:.2f},{label},255\n"),
    ("row,label\n,text\n", "{row},{label}\n"),
    ("sep=;\nid;Part name;\n", "p{row};{label};\n"),
    ("", "{row} {label}\n"),
    ("", "{label},\n"),
    ("category\r", "{label}\r"),
]


def write(tmp_path, text):
    (tmp_path / "notes.txt").write_bytes(text.encode())
    return tmp_path / "notes.txt"


def lines_of(line, labels, rows):
    places = [dict(zip("xyz", point, strict=True)) for point in CLOUD.points]
    return "".join(line.format(row=row, number=row + 1, label=labels[row], **places[row]) for row in rows)


@pytest.mark.parametrize("values", [NUMBERS, NAMES])
@pytest.mark.parametrize(("top", "line"), LABEL_LAYOUTS)
def test_labels_as_people_save_them(tmp_path, top, line, values):
    labels = read_labels(write(tmp_path, top + lines_of(line, values, range(12))), CLOUD)
    assert labels.values.tolist() == values and not labels.per_face


@pytest.mark.parametrize("values", [NUMBERS, NAMES])
@pytest.mark.parametrize(
    ("top", "line"),
    [
        ("row,label\n", "{row},{label}\n"),
        ("Label;Vertex\n", "{label};{number}\n"),
        (",0\n", "{row},{label}\n"),
        ("", "{row}\t{label}\n"),
        ("x,y,z,label\n", "{x:.3f},{y:.3f},{z:.3f},{label}\n"),
        ("", "{x} {y} {z} {label}\n"),
        ("id,x,y,z,part\n", "7{row}7,{x},{y},{z},{label}\n"),
    ],
)
def test_sorted_labels_follow_their_rows_or_coordinates(tmp_path, top, line, values):
    path = write(tmp_path, top + lines_of(line, values, np.argsort(values)))
    assert read_labels(path, CLOUD).values.tolist() == values


def test_names_with_spaces_may_come_before_coordinates(tmp_path):
    names = [name.replace("1", "one") for name in NAMES]
    path = write(tmp_path, lines_of("{label} {x} {y} {z}\n", names, np.argsort(names)))
    assert read_labels(path, CLOUD).values.tolist() == names


def test_labels_follow_the_ids_of_the_shape(tmp_path):
    ids = np.random.default_rng(0).permutation(12)
    np.savetxt(tmp_path / "a.csv", np.column_stack([ids, CLOUD.points]), "%g", ",", header="Point,x,y,z", comments="")
    for order in (range(12), np.argsort(NAMES)):
        path = write(tmp_path, "point,label\n" + "".join(f"{ids[row]},{NAMES[row]}\n" for row in order))
        assert read_labels(path, read_shape(tmp_path / "a.csv")).values.tolist() == NAMES


def test_a_labelled_cloud_may_be_reordered_or_moved(tmp_path):
    order = np.argsort(NUMBERS)
    for points, labels in ((CLOUD.points[order], np.int32(NUMBERS)[order]), (CLOUD.points @ TURN, np.int32(NUMBERS))):
        write_ply(tmp_path / "a.ply", dict(zip("xyz", points.T, strict=True)) | {"scalar_Label": labels})
        assert read_labels(tmp_path / "a.ply", CLOUD).values.tolist() == NUMBERS


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        ('"left\r\nfoot"', "left foot"),
        ('"a, ""b"""', 'a, "b"'),
        ('seat 18"', 'seat 18"'),
        ("Ru\u0308cken", "Rücken"),
        ("a\u00a0b", "a\u00a0b"),
        ("'=sum", "=sum"),
        ("#12", "#12"),
    ],
)
def test_names_are_read_alike_everywhere(tmp_path, cell, name):
    for top, line in (("", "{label}\n"), ("label,row\n", "{label},{row}\n")):
        path = write(tmp_path, top + lines_of(line, [*NAMES[:3], cell, *NAMES[4:]], range(12)))
        assert read_labels(path, CLOUD).values.tolist() == [*NAMES[:3], name, *NAMES[4:]]
    assert read_keypoints(write(tmp_path, f"name,row\n{cell},1\ntip,2\n"), CLOUD).names == [name, "tip"]


@pytest.mark.parametrize("stray", ["SEAT", "seat.", "\uff53eat"])
def test_a_stray_spelling_is_no_new_part(tmp_path, stray):
    labels = read_labels(write(tmp_path, f"a\nA\n{stray}\n" + "seat\n" * 9), CLOUD)
    assert labels.values.tolist() == ["a", "A"] + ["seat"] * 10


def test_a_header_is_never_a_label(tmp_path):
    with pytest.raises(InputError, match="line 1 looks like a header, which leaves 39 labels"):
        read_labels(write(tmp_path, "Bauteil\n" + "seat\nleg\nleg\n" * 13), Shape(np.zeros((40, 3))))


def test_missing_numbers_are_unlabelled(tmp_path):
    assert read_labels(write(tmp_path, "NA\n" + "2\n" * 11), CLOUD).values.tolist() == [-1] + [2] * 11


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
        ("label\n", "no data"),
        ("id,label\n" + "".join(f"p{row * 5 % 12},a\n" for row in range(12)), "ids are out of order"),
        ("row\n" + "".join(f"{row}\n" for row in range(12)), "only row numbers"),
        ("Category\n" + "seat\n" * 11, "there are 11 labels"),
        ("row,label\n" + "".join(f"{row // 2},a\n" for row in range(12)), "does not number the rows.*6 is missing"),
        ("x,y,z,label\n" + "1,2,3,a\n" * 12, "coordinates are not those of chair.ply"),
        ("row,label\n" + "".join(f"{row},1\n" for row in range(12)) + "Total,12", "line 14 sums up"),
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
        ("name,x,y,z\n,-,-,-\n", "{name},{x},{y},{z}\n,,,\n", ["nose", "left tip", "tail"]),
        ("", "{name}\t{row}\n", ["nose", "left tip", "tail"]),
        ("name,x,y,z\n", "#{row},{x},{y},{z}\n", ["#9", "#2", "#5"]),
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
        ("0.25", "row 0.25 is not a row"),
        ("nose,1,2\ntail,3,4", "line 1 does not hold x, y and z"),
        ("3,4\n1,2", "line 1 does not hold x, y and z"),
        ("name,x,y\nnose,1,2", "only two coordinates"),
        ("1,0.5,0.25\n2,0.5,0.75", "only two coordinates"),
        ("nose,1,0,0\ntip,1,2\ntail,1,0,1", "line 2 has too few values"),
        ("name,row\ntop,n/a\nfoot,7\nseat,5", "line 2 lacks a number"),
        ("top,n/a\nfoot,7\nseat,5", "line 1 lacks a number"),
        ("name,x,y,z\ntop,-,-,-\nfoot,1,0,0", "line 2 lacks a number"),
        ("name,x,y,z\nnose,1,0,0\ntail,1,0,1\nTotal,2,0,1", "line 4 sums up"),
        (".1,.1,.1\n.2,.1,.3\n.4,.2,.1\n.7,.4,.5", "line 4 is the sum"),
        ("nose,1,0,0\n#old,1,1,0\ntail,1,0,1", "line 2 could be a comment or a name"),
        ("nose,1000,0,0", "same units and pose"),
        ("nose,nan,0,0", "line 1 lacks a number"),
        ("nose\ntail", "line 1"),
        ("name,x,y,z\nnose,,,\ntip,1,0,0\ntail,1,0,1", "line 2 lacks a number"),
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
