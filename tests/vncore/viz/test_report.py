import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from vncore.viz import Card, Report, View, write_report

AWKWARD = '</script><b id="bold">$title & "é\udcff\n'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    points = np.random.default_rng(0).normal(size=(2048, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    red = np.array([255, 0, 0], np.uint8)
    card = Card(AWKWARD, AWKWARD, [View(AWKWARD, points, np.tile(red, (2048, 1)), points[:1])])
    write_report(folder := tmp_path_factory.mktemp("report"), Report("Test", [AWKWARD], [card], {}, [AWKWARD]))
    return folder


def assert_shows_a_red_disc(path):
    pixels = np.asarray(Image.open(path).convert("RGB")).astype(int)
    rows, columns = np.nonzero(pixels[..., 0] - pixels[..., 1] > 100)
    assert np.ptp(rows) > 200 and np.ptp(rows) == pytest.approx(np.ptp(columns), rel=0.02)


def test_a_sphere_is_round_in_the_picture(folder):
    assert_shows_a_red_disc(folder / "report.png")


def test_the_page_is_self_contained_and_names_stay_text(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "<b " not in page and "&lt;b id=" in page and not re.search(r"https?:|src=|href=", page)
    assert json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["keypointNames"] == [AWKWARD]


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_a_sphere_is_round_in_a_browser(folder):
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update" + " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    paths = [f"--user-data-dir={folder}/profile", f"--screenshot={folder}/page.png", (folder / "report.html").as_uri()]
    subprocess.run(["chromium", *flags.split(), "--window-size=900,800", *paths], check=True, timeout=120)
    assert_shows_a_red_disc(folder / "page.png")
