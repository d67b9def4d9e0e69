"""Any file, turned by the identity, comes back unchanged. Turned otherwise, only its geometry changes."""

import io
import json
import struct
import zipfile

import laspy
import lzf
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.user_shapes import TURN
from tests.vncore.io.checks import IDENTITY, MOTION, rewrite
from vncore.io import read_shape

EXAMPLES = settings(max_examples=25, derandomize=True, deadline=None)
SEEDS = st.integers(0, 2**32 - 1)
NEWLINES = st.sampled_from(["\n", "\r\n", "\r"])
SPELLINGS = st.sampled_from(["%.17g", "%.3f", "%+.8e", "%12.6f"])
TYPES = st.sampled_from(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"])
PLY_TYPES = {"i1": "char", "u1": "uint8", "i2": "short", "u2": "ushort", "i4": "int32", "u4": "uint"}
PLY_TYPES |= {"f4": "float", "f8": "double"}
COUNT = 9


def geometry(seed):
    """Positions and normals, side by side."""
    values = np.random.default_rng(seed).normal(size=(COUNT, 6))
    return np.hstack([values[:, :3] * 50, values[:, 3:] / np.linalg.norm(values[:, 3:], axis=1, keepdims=True)])


def moved(values):
    return np.hstack([MOTION.move(values[:, :3]), values[:, 3:6] @ TURN.T])


def records_of(seed, position_type, extra_types, order="<"):
    """Geometry, followed by fields of random bits."""
    layout = [(name, order + position_type) for name in "xyz"] + [(f"n{name}", order + "f4") for name in "xyz"]
    dtype = np.dtype(layout + [(f"extra{place}_", order + kind) for place, kind in enumerate(extra_types)])
    records = np.frombuffer(bytearray(np.random.default_rng(seed).bytes(COUNT * dtype.itemsize)), dtype)
    for name, values in zip(dtype.names, geometry(seed).T, strict=False):
        records[name] = values
    return records


def assert_moved(before, after):
    """Of two structured arrays."""
    names = before.dtype.names
    old, new = (np.column_stack([records[name] for name in names[:6]]) * 1.0 for records in (before, after))
    np.testing.assert_allclose(new, moved(old), atol=1e-4)
    assert all(before[name].tobytes() == after[name].tobytes() for name in names[6:])


def check(folder, name, data):
    """Returns the turned file's bytes."""
    (path := folder / name).write_bytes(data)
    assert rewrite(path, IDENTITY).read_bytes() == data
    before, after = read_shape(path), read_shape(turned := rewrite(path))
    np.testing.assert_allclose(after.points, MOTION.move(before.points), atol=1e-4)
    assert after.face_count == before.face_count
    return turned.read_bytes()


def check_text(folder, name, template, spelling, values):
    """`template` has a `%s` for each of `values`, which are rows of geometry."""
    texts = [spelling % value for value in values.ravel()]
    turned = check(folder, name, (template % tuple(texts)).encode()).decode()
    found = []
    for piece, following in zip(pieces := template.split("%s"), pieces[1:], strict=False):
        assert turned.startswith(piece)
        turned = turned.removeprefix(piece).lstrip(" ")
        found.append(float(turned[: turned.index(following[0])]))
        turned = turned[turned.index(following[0]) :]
    assert turned == pieces[-1]
    np.testing.assert_allclose(np.reshape(found, (-1, 6)), moved(np.array(texts, float).reshape(-1, 6)), atol=1e-5)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


SIX = " ".join(["%s"] * 6)
TEXT_TEMPLATES = {
    "a.obj": "# café\no thing\n"
    + "v %s\t%s %s 0.25 0.5 1.0\nvn %s %s %s # n\nvt 0.10 1\n" * COUNT
    + "f 1/1/1 2/2/2 -1\n",
    "a.off": f"NCOFF\n{COUNT} 1 0\n" + f"{SIX}  255 0 0 1\n" * COUNT + "\n4 0 1 2 3 0.50 0.5 0.5\n",
    "a.ply": f"ply\nformat ascii 1.0\nelement vertex {COUNT}\nproperty list uchar int views\n"
    + "".join(f"property float {name}\n" for name in ("x", "y", "z", "nx", "ny", "nz", "time"))
    + "end_header\n"
    + f"2 7 8 {SIX} 1700000000.123456789\n" * COUNT,
    "a.pcd": f"# .PCD v.5\nVERSION .5\nFIELDS x y z normal_x normal_y normal_z rgb\nPOINTS {COUNT}\nDATA ascii\n"
    + f"{SIX} 4286611584\n" * COUNT,
    "a.xyz": f"{SIX}\t007\n\n" * COUNT,
    "a.pts": f"{COUNT}\n" + f"{SIX} -2047\n" * COUNT,
    "a.csv": "\ufeffScan 7\nname;x;y;z;nx;ny;nz;when\n" + '"a;""b""\nc";%s;%s;%s;%s;%s;%s; 12:00:01.500 \n' * COUNT,
}


@pytest.mark.parametrize("name", TEXT_TEMPLATES)
@settings(EXAMPLES, max_examples=12)
@given(seed=SEEDS, newline=NEWLINES, spelling=SPELLINGS)
def test_text_formats(folder, name, seed, newline, spelling):
    check_text(folder, name, TEXT_TEMPLATES[name].replace("\n", newline), spelling, geometry(seed))


@EXAMPLES
@given(seed=SEEDS, newline=NEWLINES, spelling=SPELLINGS)
def test_ascii_stl(folder, seed, newline, spelling):
    facet = "facet normal %s %s %s\n outer loop\n" + "  VERTEX %s %s %s\n" * 3 + " endloop\nendfacet\n"
    numbers = tuple(spelling % value for value in geometry(seed)[:8, :3].ravel())
    check(folder, "a.stl", (f"solid a b\n{facet * 2}endsolid".replace("\n", newline) % numbers).encode())


@EXAMPLES
@given(seed=SEEDS, tail=st.binary(max_size=9))
def test_binary_stl(folder, seed, tail):
    generator, corners = np.random.default_rng(seed), geometry(seed).astype("<f4")[:8, :3].reshape(2, 12)
    data = generator.bytes(80) + struct.pack("<I", 2) + b"".join(row.tobytes() + generator.bytes(2) for row in corners)
    turned = check(folder, "b.stl", data + tail)
    assert turned[:84] + turned[132:134] + turned[182:] == data[:84] + data[132:134] + data[182:] + tail


@EXAMPLES
@given(
    seed=SEEDS,
    kind=st.sampled_from(["f4", "f8", "i2", "i4"]),
    extras=st.lists(TYPES, max_size=4),
    order=st.sampled_from("<>"),
    newline=NEWLINES,
    sizes=st.lists(st.integers(0, 3), min_size=COUNT, max_size=COUNT),
)
def test_binary_ply(folder, seed, kind, extras, order, newline, sizes):
    records = records_of(seed, kind, extras, order)
    header = ["ply", f"format binary_{'big' if order == '>' else 'little'}_endian 1.0", f"element vertex {COUNT}"]
    header += ["property list uchar short views"]
    header += [f"property {PLY_TYPES[records.dtype[name].str[1:]]} {name}" for name in records.dtype.names]
    header += ["element face 2", "property list uchar uchar vertex_indices", "end_header", ""]
    lists, faces = [bytes([size]) + b"ab" * size for size in sizes], bytes([3, 0, 1, 2, 4, 3, 4, 5, 6])
    body = b"".join(views + records[[row]].tobytes() for row, views in enumerate(lists))
    turned = io.BytesIO(check(folder, "b.ply", newline.join(header).encode() + body + faces))
    turned.seek(turned.getvalue().index(b"end_header") + len(f"end_header{newline}"))
    wider = order + {"i2": "f4", "i4": "f8"}.get(kind, kind)
    dtype = np.dtype([(name, wider if name in "xyz" else records.dtype[name]) for name in records.dtype.names])
    rows = [(turned.read(len(views)), turned.read(dtype.itemsize)) for views in lists]
    assert [views for views, _ in rows] == lists and turned.read() == faces
    assert_moved(records, np.frombuffer(b"".join(row for _, row in rows), dtype))


@EXAMPLES
@given(seed=SEEDS, kind=st.sampled_from(["f4", "f8"]), extras=st.lists(TYPES, max_size=4), is_packed=st.booleans())
def test_binary_pcd(folder, seed, kind, extras, is_packed):
    records = records_of(seed, kind, [*extras, "(5,)u2"])
    types = [records.dtype[name] for name in records.dtype.names]
    header = (
        f"VERSION 0.7\nFIELDS {' '.join(records.dtype.names)}\n"
        f"SIZE {' '.join(str(one.base.itemsize) for one in types)}\n"
        f"TYPE {' '.join(one.base.kind.upper() for one in types)}\nCOUNT {'1 ' * (len(types) - 1)}5\n"
        f"WIDTH 3\nHEIGHT 3\nDATA {'binary_compressed' if is_packed else 'binary'}\n"
    ).encode()
    if not is_packed:
        turned = check(folder, "b.pcd", header + records.tobytes() + bytes(7))
        return assert_moved(records, np.frombuffer(turned[len(header) : -7], records.dtype))
    raw = b"".join(records[name].tobytes() for name in records.dtype.names)
    packed = lzf.compress(raw, 9999)
    turned = check(folder, "b.pcd", header + struct.pack("<II", len(packed), len(raw)) + packed)
    blocks = np.dtype([(name, one, COUNT) for name, one in zip(records.dtype.names, types, strict=True)])
    assert_moved(records, np.frombuffer(lzf.decompress(turned[len(header) + 8 :], len(raw)), blocks)[0])


def saved(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@EXAMPLES
@given(
    seed=SEEDS, kind=st.sampled_from(["<f4", ">f8"]), extras=st.lists(TYPES, max_size=3), order=st.sampled_from("CF")
)
def test_arrays(folder, seed, kind, extras, order):
    records = records_of(seed, kind[1:], extras, kind[0])
    assert_moved(records, np.load(io.BytesIO(check(folder, "a.npy", saved(records)))))
    values = np.column_stack([geometry(seed), np.arange(COUNT) * np.pi]).astype(kind, order=order)
    turned = np.load(io.BytesIO(check(folder, "a.npy", saved(values))))
    np.testing.assert_allclose(turned[:, :6], moved(values), atol=1e-4)
    assert turned.dtype == values.dtype and turned[:, 6].tobytes() == values[:, 6].tobytes()

    np.savez_compressed(file := io.BytesIO(), Points=values[:, :3], normals=values[:, 3:6], more=records)
    (folder / "a.npz").write_bytes(file.getvalue())
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(rewrite(folder / "a.npz", IDENTITY)) as new:
        assert all(old.read(one) == new.read(one.filename) for one in old.infolist())
        assert [one.compress_type for one in new.infolist()] == [zipfile.ZIP_DEFLATED] * 3
    with np.load(rewrite(folder / "a.npz")) as arrays:
        np.testing.assert_allclose(np.hstack([arrays["Points"], arrays["normals"]]), moved(values), atol=1e-4)
        assert arrays["more"].tobytes() == records.tobytes()


@EXAMPLES
@given(seed=SEEDS, point_format=st.sampled_from([0, 3, 4, 7, 8]), name=st.sampled_from(["a.las", "a.laz"]))
def test_las(folder, seed, point_format, name):
    header = laspy.LasHeader(point_format=point_format)
    header.scales, header.offsets = np.array([0.001, 0.001, 0.01]), np.array([665e3, 5648e3, 0])
    header.add_extra_dims([laspy.ExtraBytesParams(f"Normal{axis}", "f4") for axis in "XYZ"])
    header.vlrs.append(laspy.VLR("mine", 1, "notes", b"kept"))
    dtype = header.point_format.dtype()
    las = laspy.LasData(header, laspy.PackedPointRecord.zeros(COUNT, header.point_format))
    las.points.array[:] = np.frombuffer(np.random.default_rng(seed).bytes(COUNT * dtype.itemsize), dtype)
    las.xyz = geometry(seed)[:, :3] + header.offsets
    directions = [["NormalX", "NormalY", "NormalZ"]] + [["x_t", "y_t", "z_t"]] * (point_format == 4)
    for names in directions:
        las[names[0]], las[names[1]], las[names[2]] = geometry(seed)[:, 3:].T
    las.write(path := folder / name)

    assert rewrite(path, IDENTITY).read_bytes() == path.read_bytes()
    before, after = laspy.read(path), laspy.read(rewrite(path, motion := MOTION._replace(center=header.offsets)))
    np.testing.assert_allclose(after.xyz, motion.move(before.xyz), atol=1e-4, rtol=0)
    for names in directions:
        np.testing.assert_allclose(np.transpose([after[one] for one in names]), moved(geometry(seed))[:, 3:], atol=1e-6)
    for field in set(dtype.names).difference("XYZ", *directions):
        assert after.points.array[field].tobytes() == before.points.array[field].tobytes()
    assert after.header.vlrs.get_by_id("mine")[0].record_data == b"kept"
    assert after.header.are_points_compressed == (name == "a.laz")


@settings(EXAMPLES, max_examples=8)
@given(seed=SEEDS, is_binary=st.booleans())
def test_gltf(folder, seed, is_binary):
    scene = trimesh.Scene(trimesh.Trimesh(geometry(seed)[:, :3], np.arange(COUNT).reshape(-1, 3), process=False))
    name = "a.glb" if is_binary else "a.gltf"
    data = scene.export(file_type="glb") if is_binary else scene.export(file_type="gltf", embed_buffers=True)
    (path := folder / name).write_bytes(data if is_binary else data["model.gltf"])

    def split(data):
        end = 20 + int.from_bytes(data[12:16], "little")
        return (json.loads(data[20:end]), data[end:]) if is_binary else (json.loads(data), b"")

    (old, old_buffers), (new, new_buffers) = (split(one.read_bytes()) for one in (path, rewrite(path, IDENTITY)))
    root = new["nodes"].pop()
    new["scenes"][0]["nodes"] = root["children"]
    assert (new, new_buffers) == (old, old_buffers) and root["matrix"] == np.eye(4).ravel().tolist()
    np.testing.assert_allclose(
        trimesh.load_mesh(rewrite(path), process=False).vertices, moved(geometry(seed))[:, :3], atol=1e-4
    )
