import numpy as np
import pytest
from PIL import Image

from vncore.viz import Drawing, Marks, Report, printable, write_picture
from vncore.viz.content import Row, State
from vncore.viz.lettering import name_or


def picture(path, name):
    points = np.random.default_rng(0).normal(size=(2048, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    drawing = Drawing(points, np.eye(3)[None], {"red": np.tile([255, 0, 0], (2048, 1))}, (), Marks([name], points[:1]))
    rows = [Row(name, State.DONE, 1.0, digest="0")]
    write_picture(path, Report("Test", legend={name: np.zeros(3, np.uint8)}), rows, lambda name: drawing.as_text())
    return np.asarray(Image.open(path)).astype(int)


def test_a_sphere_is_round(tmp_path):
    pixels = picture(tmp_path / "report.png", 'awkward "\udcff\n\0')[:370]
    rows, columns = np.nonzero(pixels[..., 0] - pixels[..., 1] > 100)
    assert np.ptp(rows) > 200 and np.ptp(rows) == pytest.approx(np.ptp(columns), rel=0.02)


def test_a_name_is_drawn_or_gives_way_to_its_number(tmp_path):
    assert [name_or(name, "no. 1") for name in ("grün", "стул", "椅子")] == ["grün", "стул", "no. 1"]
    assert (picture(tmp_path / "a.png", "ü") != picture(tmp_path / "b.png", "é")).any()
    assert (picture(tmp_path / "a.png", "椅") == picture(tmp_path / "b.png", "椅子")).all()


def test_a_terminal_gets_names_as_they_are_but_for_control_characters():
    assert printable('seat\u00a018"\u3000椅子') == 'seat\u00a018"\u3000椅子'
    assert printable("a\n\x1b[2J\udcff") == r"a\n\x1b[2J\udcff"
