import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.user_shapes import TURN, chair_cloud, chair_mesh
from tests.vncore.io.checks import MOTION, assert_close, refusal, rewrite
from vncore.errors import InputError
from vncore.io import read_shape

POINTS = chair_cloud(60)[0]
IDS = np.random.default_rng(0).permutation(60)
TIMES = np.arange(60) / 100
SHARES = np.random.default_rng(0).random((60, 3))
NORMALS = (POINTS - 1) / np.linalg.norm(POINTS - 1, axis=1, keepdims=True)


def write(path, header, *columns):
    if path.suffix == ".npy":
        np.save(path, np.column_stack(columns))
    else:
        np.savetxt(path, np.column_stack(columns), "%.17g", ",", header=header, comments="", encoding="utf-8")
    return path


def values_in(path):
    return np.load(path) if path.suffix == ".npy" else np.genfromtxt(path, delimiter=",")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    delimiter=st.sampled_from([" ", "   ", ",", ", ", ";", "\t"]),
    title=st.sampled_from(["", "Scan 12 of 2024\n", "# x is forward\n", "\n\n", "Exported 2024 01 02\n\n", "60\n"]),
    header=st.booleans(),
    numbered=st.booleans(),
    extra=st.sampled_from([[], ["255", "0", "7"], ["seat"], ["0.5"]]),
    decimal_comma=st.booleans(),
    quote=st.sampled_from(["", '"']),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    mark=st.sampled_from(["", "\ufeff"]),
)
def test_text_as_people_save_it(
    tmp_path_factory, delimiter, title, header, numbered, extra, decimal_comma, quote, newline, mark
):
    point = "," if decimal_comma and (quote or "," not in delimiter) else "."
    rows = [["id"] * numbered + ["X", "Y", "Z"] + ["more"] * len(extra)] * header
    for number, row in enumerate(POINTS.tolist()):
        rows.append([str(number)] * numbered + [str(value).replace(".", point) for value in row] + extra)
    lines = [delimiter.join(quote + cell + quote for cell in row) for row in rows]
    path = tmp_path_factory.getbasetemp() / "people.txt"
    path.write_bytes((mark + title + newline.join(lines) + newline).encode())
    assert read_shape(path).points.tolist() == POINTS.tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("intensity,z [m],y [m],x [m]\n9,3,2,1\n9,6,5,4", [[1, 2, 3], [4, 5, 6]]),
        ("//X;Y;Z\n1;2;3\n4;5;6\n;;\n;;\n", [[1, 2, 3], [4, 5, 6]]),
        (",0,1,2\n0,1.5,2,3\n1,4,5,6", [[1.5, 2, 3], [4, 5, 6]]),
        ("0,1,2\n1.5,2,3\n4,5,6", [[1.5, 2, 3], [4, 5, 6]]),
        ("0,1,2\n4,5,6", [[0, 1, 2], [4, 5, 6]]),
        ("id,x,y,z\n0,,,\n1,1,2,3\n2,4,5,6", [[np.nan] * 3, [1, 2, 3], [4, 5, 6]]),
        ("x,y,z\n,,\n1,2,3\n,,\n4,5,6", "line 2 has only empty cells"),
        ("1,2,3\n,,\n4,5,6", "line 2 has only empty cells"),
        ("1.0 oops 3\n4 5 6\n7 8 9", "line 1: 'oops' is not a number"),
        ("x,y,z\n#N/A,2,3\n4,5,6", [[np.nan, 2, 3], [4, 5, 6]]),
        ("x,y,z\nNA,NA,NA\n4,5,6", [[np.nan] * 3, [4, 5, 6]]),
        ("NA NA NA\n1 2 3\n4 5 6", [[np.nan] * 3, [1, 2, 3], [4, 5, 6]]),
        ("x,y,z\n-,-,-\n4,5,6", "line 2 could be units or a missing point"),
        ("id,x,y,z\n7,1,2,3\n,,,\n8,4,5,6", [[1, 2, 3], [4, 5, 6]]),
        ("name,x,y,z\n#0,1,2,3\n# p1,0,0,0\np2,4,5,6", [[1, 2, 3], [4, 5, 6]]),
        ("1 2 3\n#0 0 0\n4 5 6 # checked", [[1, 2, 3], [4, 5, 6]]),
        ("```\n" + "1\t2\t\t3\n4\t5\t6\n" * 2 + "```", [[1, 2, 3], [4, 5, 6]] * 2),
        ('"z" "y" "x"\n"1" 3 2 1\n"2" 6 5 4', [[1, 2, 3], [4, 5, 6]]),
        ("# t z y x\n9,3,2,1\n9,6,5,4", [[1, 2, 3], [4, 5, 6]]),
        ("T [s] X [m] Y [m] Z [m]\n9 1 2 3\n9 4 5 6", [[1, 2, 3], [4, 5, 6]]),
        ('note,x,y,z\n"two\nlines, 5",1,2,3\n6" pipe,4,5,6', [[1, 2, 3], [4, 5, 6]]),
        ('x,y,z\n"1,001.5",2,3\n"4,000",5,6', [[1001.5, 2, 3], [4000, 5, 6]]),
        ("x;y;z\n1.001,5;2;3\n4.000;5;6", [[1001.5, 2, 3], [4000, 5, 6]]),
        ("1,001;2,000;3,000\n4,000;5,000;6,000", [[1.001, 2, 3], [4, 5, 6]]),
        ('x,y,z\n"-1,005",500,3\n4,5,6', "line 2: '-1,005' has a comma that could mark decimals or thousands"),
        ("x;y;z\n" + "1.005;2;3\n861;5;6\n" * 20, "line 2 has a point that could mark decimals or thousands"),
        ("x,y,z\n1,2,3\n1,005,2,3\n4,5,6", "line 3 has more values"),
        ("x,y,z\n1,5,2,5,3,5\n4,5,5,5,6,5", "3 headings for 6 columns"),
        ("lon,lat,height\n8.5,47.4,400\n8.6,47.5,401", "project the coordinates"),
        ("x (m),y (m),z (ft)\n1,2,3\n4,5,6", "in both ft and m"),
        ("id,x,y\n1,2,3\n4,5,6", "only two coordinates"),
        ("ax,ay,az,bx,by,bz\n1,2,3,4,5,6", "in ax,ay,az or in bx,by,bz"),
        ("id,x,y,z\n0,1,2,3\n1,4,5,6\nTotal,5,7,9", "line 4 sums up the table"),
        ("Scan,,\n,,\n1,2,3\n4,5,6", [[1, 2, 3], [4, 5, 6]]),
        ("1 2 3\n4 5 6\n7 8", "line 3 has too few values"),
        ("".join(f"{row},1.5,2,3\n" for row in range(50)) + "Max,1.5,2,3", "line 51 sums up the table"),
        ("x,y,z\n" + "NA,NA,NA\n" * 250 + "1,2,3", [[np.nan] * 3] * 250 + [[1, 2, 3]]),
        ("NA NA NA\n" * 250 + "1 2 3\n" * 2, [[np.nan] * 3] * 250 + [[1, 2, 3]] * 2),
        ("1 2\n4 5", "line 1 does not hold x, y and z"),
        ("1.5;2;3\n1,5;5;6", "line 1: '1.5' mixes decimal points"),
        ("x y z\n", "a header but no data"),
        ("\n \n", "holds no data"),
    ],
)
def test_text_layouts(tmp_path, text, expected):
    (path := tmp_path / "cloud.csv").write_text(text)
    if isinstance(expected, str):
        assert expected in refusal(path)
    else:
        np.testing.assert_array_equal(read_shape(path).points, expected)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-8-sig", "cp1252"])
def test_a_table_keeps_its_encoding(tmp_path, encoding):
    (path := tmp_path / "cloud.txt").write_bytes("Größe\tx\ty\tz\r\nä\t1\t2\t3\r\n".encode(encoding))
    assert read_shape(path).points.tolist() == [[1, 2, 3]]
    assert rewrite(path).read_bytes().decode(encoding).startswith("Größe\tx\ty\tz\r\nä\t")


@pytest.mark.parametrize(
    "header",
    [
        "t,x,y,z\ns,mm,mm,mm",
        "time,x,y,z\nsec,metres,metres,metres",
        "time_s,x_mm,y_mm,z_mm",
        "Point,Easting,Northing,Elevation",
        "ID,Pos X (µm),Pos Y (µm),Pos Z (µm)",
        "w,Points:0,Points:1,Points:2",
        "Frame,Marker1_X,Marker1_Y,Marker1_Z",
        "w,X in m,Y in m,Height in m",
        "time,a,b2,c",
    ],
)
def test_a_header_decides_the_columns(tmp_path, header):
    assert read_shape(write(tmp_path / "a.csv", header, TIMES, POINTS)).points.tolist() == POINTS.tolist()


@pytest.mark.parametrize("name", ["a.csv", "a.npy"])
@pytest.mark.parametrize("first", [IDS, TIMES, IDS % 3, SHARES[:, 0], 1e9 + SHARES[:, 0] * 1e3, (SHARES * 255).round()])
def test_two_readings_are_never_guessed_between(tmp_path, name, first):
    points = 3 * POINTS - 2
    path = write(tmp_path / name, "", first, points)
    assert "--columns" in refusal(path)
    columns = ["_"] * (first.size // 60) + ["x", "y", "z"]
    assert read_shape(path, columns).points.tolist() == points.tolist()
    assert_close(values_in(rewrite(path, columns=columns)), np.column_stack([first, MOTION.move(points)]))


@pytest.mark.parametrize("extra", [SHARES[:, 0], SHARES, IDS, (SHARES * 255).round(), np.hstack([NORMALS, SHARES])])
def test_usual_extra_columns_need_no_header(tmp_path, extra):
    assert read_shape(write(tmp_path / "a.csv", "", POINTS, extra)).points.tolist() == POINTS.tolist()


def test_columns_may_be_given_by_their_headings(tmp_path):
    path = write(tmp_path / "a.csv", "Hoch,Nr,Ost,Nord", POINTS[:, 2], IDS, POINTS[:, :2])
    assert read_shape(path, ["ost", "nord", "hoch"]).points.tolist() == POINTS.tolist()
    for columns, cause in ((["a", "b", "c"], "names neither"), (["_", "_", "x", "y", "z"], "too few")):
        with pytest.raises(InputError, match=cause):
            read_shape(path, columns)


@pytest.mark.parametrize(
    ("names", "turns"),
    [("red,green,blue", False), ("Nx,Ny,Nz", True), ("vx,vy,vz", True), ("i,j,k", True), ("R,G,B", False)],
)
def test_a_header_decides_what_turns(tmp_path, names, turns):
    moved = values_in(rewrite(write(tmp_path / "a.csv", f"x,y,z,{names}", POINTS, np.abs(NORMALS))))
    assert_close(moved[1:, 3:], np.abs(NORMALS) @ (TURN.T if turns else np.eye(3)))


@pytest.mark.parametrize("name", ["a.xyz", "a.npy"])
def test_unnamed_normals_are_judged_by_the_whole_file(tmp_path, name):
    points, faces = chair_mesh().sample(600, return_index=True, seed=0)
    normals = chair_mesh().face_normals[faces]
    normals[:300] = [0, 0, 1]
    assert_close(values_in(rewrite(write(tmp_path / name, "", points, normals)))[:, 3:], normals @ TURN.T)
    one_colour = np.tile([0.8, 0.5, 0.3], (600, 1))
    assert_close(values_in(rewrite(write(tmp_path / name, "", points, one_colour)))[:, 3:], one_colour)
    flat = write(tmp_path / name, "", points * [1, 1, 0], np.tile([0, 0, 1], (600, 1)))
    with pytest.raises(InputError, match=f"{name}: .*--columns x,y,z,nx,ny,nz or --columns x,y,z,r,g,b"):
        rewrite(flat)
    assert_close(values_in(rewrite(flat, columns="x,y,z,nx,ny,nz"))[0, 3:], TURN[:, 2])
    assert_close(values_in(rewrite(flat, columns="x,y,z,r,g,b"))[0, 3:], [0, 0, 1])


def test_coordinates_that_are_named_like_directions_move_once(tmp_path):
    assert_close(values_in(rewrite(write(tmp_path / "a.csv", "vx,vy,vz", POINTS)))[1:], MOTION.move(POINTS))


def test_a_pts_file_may_hold_several_scans(tmp_path):
    (path := tmp_path / "a.pts").write_text("2\n1 2 3 -9\n4 5 6 -9\n1\n0 8 9 -9\n")
    assert read_shape(path).points.tolist() == [[1, 2, 3], [4, 5, 6], [0, 8, 9]]


def test_decimal_commas_stay_inside_their_cells(tmp_path):
    (path := tmp_path / "a.csv").write_text('x,y,z,w\n"1,5",2,3,"0,25"\n')
    assert_close(read_shape(moved := rewrite(path)).points, MOTION.move(np.array([[1.5, 2, 3]])))
    assert "." not in moved.read_text() and moved.read_text().endswith(',"0,25"\n')


@pytest.mark.parametrize("first", ["60,3,1", "3,60,1"])
def test_a_first_row_that_may_count_the_others_is_never_a_point(first, tmp_path):
    assert "line 1" in refusal(write(tmp_path / "counted.csv", first, POINTS))
    assert len(read_shape(write(tmp_path / "headed.csv", f"x,y,z\n{first}", POINTS)).points) == 61
    assert len(read_shape(write(tmp_path / "origin.csv", "0,0,0", POINTS)).points) == 61
