import numpy as np
import pytest

from tests.vncore.io.checks import rewrite
from vncore.io import read_shape
from vncore.io.formats.ply import write_ply

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def textures_of(mesh):
    """What each library's last word leads to."""
    libraries = mesh.read_text().splitlines()[0].split()[1:]
    return [(mesh.parent / (mesh.parent / name).read_text().split()[-1]).read_text() for name in libraries]


@pytest.mark.parametrize(
    ("library", "texture"),
    [
        ('"my parts.mtl"', '"old wood.png"'),
        ("My Parts.MTL", "-s 1 1 1 -clamp on OLD WOOD.png"),
        (".\\my parts.mtl # exported", "C:\\Users\\me\\old wood.png"),
    ],
)
def test_materials_are_found_however_they_are_spelled(tmp_path, library, texture):
    write(
        tmp_path, {"a.obj": f"mtllib {library}\n{TRIANGLE}", "my parts.mtl": f"map_Kd {texture}", "old wood.png": "oak"}
    )
    shape, moved = read_shape(tmp_path / "a.obj"), rewrite(tmp_path / "a.obj")
    assert [path.name for path in shape.companions] == ["my parts.mtl", "old wood.png"] and not shape.warnings
    assert (moved.parent / "a.obj.mtl").read_text() == f"map_Kd {'-s 1 1 1 -clamp on ' * ('-s' in texture)}a.obj.1.png"
    assert (moved.parent / "a.obj.1.png").read_text() == "oak" and moved.read_text().startswith("mtllib a.obj.mtl")


def test_names_never_clash(tmp_path):
    for folder in "xy":
        write(tmp_path, {f"{folder}/m.mtl": "newmtl wood\nmap_Kd t.png", f"{folder}/t.png": folder})
    write(tmp_path, {"a b.obj": f"mtllib x/m.mtl y/m.mtl\n{TRIANGLE}", "a_b.obj": f"mtllib y/m.mtl\n{TRIANGLE}"})
    meshes = [rewrite(tmp_path / name) for name in ("a b.obj", "a_b.obj")]
    assert [textures_of(mesh) for mesh in meshes] == [["x", "y"], ["y"]]


def test_what_is_missing_is_named_and_only_images_are_copied(tmp_path):
    write(tmp_path, {"a.obj": f"mtllib a.mtl gone.mtl\n{TRIANGLE}", "a.mtl": "bump no such.png\nmap_Kd key", "key": ""})
    assert [line.removeprefix(f"{tmp_path / 'a.obj'}: its ") for line in read_shape(tmp_path / "a.obj").warnings] == [
        "material library 'gone.mtl' is missing",
        "texture 'no such.png' is missing",
        "texture 'key' is missing",
    ]
    assert sorted(path.name for path in rewrite(tmp_path / "a.obj").parent.iterdir()) == ["a.obj", "a.obj.mtl"]


def test_a_ply_takes_its_texture_along(tmp_path):
    write_ply(path := tmp_path / "a.ply", dict.fromkeys("xyz", np.zeros(3)))
    path.write_bytes(path.read_bytes().replace(b"element", b"comment TextureFile my skin.jpg\nelement"))
    write(tmp_path, {"my skin.jpg": "skin"})
    assert [path.read_text() for path in read_shape(rewrite(path)).companions] == ["skin"]
