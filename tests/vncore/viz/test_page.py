"""The review page in a headless browser, as wide as a laptop and as a phone."""

import base64
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import choir
from choir.__main__ import main as choir_main
from tests.user_shapes import TURN, SkewAxes, chair_cloud, save
from vncore.viz import Drawing, Marks, Report, write_page
from vncore.viz import page as page_module
from vncore.viz.camera import FILL, seen
from vncore.viz.colors import ARROWS
from vncore.viz.content import Row, State

FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]
NAMES = [
    'seat 18"',
    "no\u00a0break\u3000wide  two",
    '</script><b id="bold">$title & <!-- data -->',
    "椅子/" + "long" * 40,
]
RED, SPOT = [255, 0, 0], np.array([[0.2, 0.4, -0.3]])
DOT = Drawing(SPOT, np.eye(3)[None], {"labels": np.array([RED]), "match": np.array([[0, 0, 255]])})


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("no Chromium on PATH")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=path, args=FLAGS) as browser:
        yield browser


@pytest.fixture(scope="module", params=[1280, 390])
def tab(browser, request):
    with browser.new_page(viewport={"width": request.param, "height": 800}, has_touch=True) as tab:
        tab.set_default_timeout(60_000)
        tab.problems = []
        tab.on("pageerror", lambda error: tab.problems.append(error))
        tab.on("console", lambda message: tab.problems.append(message.text))
        tab.on("request", lambda request: request.url.startswith(("file:", "blob:")) or tab.problems.append(request))
        tab.on("dialog", lambda dialog: dialog.accept())
        yield tab


@pytest.fixture
def show(tab, tmp_path):
    def show(report, rows, drawing=DOT):
        text = drawing.as_text()
        write_page(tmp_path / "report.html", report, rows, lambda name: text)
        tab.goto((tmp_path / "report.html").as_uri())

    yield show
    assert not tab.problems


def drawn(name, confidence=0.9, **more):
    return Row(name, State.DONE if confidence > 0.5 else State.DOUBTFUL, confidence, digest="0", **more)


def spot(canvas, color=RED):
    """Where on the canvas a colour lies, at any shade, in the units of `seen`. None if nowhere."""
    canvas.scroll_into_view_if_needed()
    url = canvas.evaluate("""async canvas => {
        const frame = () => new Promise(requestAnimationFrame);
        for (let count = 0; count < 2 || (canvas.width < 2 && count < 100); count++) await frame();
        return canvas.toDataURL();
    }""")
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))[..., :3].astype(float)
    shades = pixels.max(-1, keepdims=True) / max(color)
    rows, columns = np.nonzero((np.abs(pixels - shades * color).max(-1) < 2) & (shades[..., 0] > 0.5))
    return (np.array([columns.mean(), rows.mean()]) / len(pixels) - 0.5) / [FILL, -FILL] if len(rows) else None


def on_screen(canvas, position):
    box = canvas.bounding_box()
    return (np.array([box["x"], box["y"]]) + box["width"] * (0.5 + position[:2] * [FILL, -FILL])).tolist()


def near(position):
    return pytest.approx(position[:2], abs=0.03)


def test_the_list_is_counted_ordered_and_searched(tab, show):
    rows = [drawn("sure"), Row("later", State.NOT_REACHED), drawn("unsure", 0.2), drawn("fair", 0.6)]
    show(Report("Test"), [*rows, Row("cut", State.FAILED, notes=["is cut short"])])
    assert tab.locator("#counts button").all_inner_texts() == ["3 done", "1 doubtful", "1 failed", "1 not reached"]
    assert tab.locator("h2").all_text_contents() == ["cut", "unsure", "fair", "sure", "later"]
    tab.get_by_role("searchbox").fill("SURE")
    assert tab.locator("h2").all_text_contents() == ["unsure", "sure"]
    tab.get_by_role("button", name="1 doubtful").click()
    assert tab.locator("h2").all_text_contents() == ["unsure"]


def test_names_are_whole_text_and_wrap(tab, show, tmp_path):
    report = Report("Test", NAMES, dict.fromkeys(NAMES, DOT), dict.fromkeys(NAMES, np.array(RED)))
    show(report, [drawn(name, caption=name, notes=[name], sources=[name]) for name in NAMES])
    assert tab.locator("h2").all_text_contents() == tab.locator("#legend li").all_inner_texts() == NAMES
    assert not tab.locator("#bold").count() and not re.search("https?:", (tmp_path / "report.html").read_text("utf-8"))
    tab.locator("article").last.click()
    assert tab.locator("#source .name").inner_text() == NAMES[-1]
    assert tab.locator("html, h2, #legend").evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")


def test_a_long_list_draws_the_least_sure_and_keeps_the_source_in_view(tab, show, monkeypatch):
    monkeypatch.setattr(page_module, "DRAWING_BYTES", 100 * len(DOT.as_text()))
    report = Report("Test", [], {"source": DOT}, {"seat": np.array(RED)})
    show(report, [drawn(f"{number}.ply", 1 - number / 1000) for number in range(1000)])
    assert tab.locator("article").count() == 1000 and tab.locator("article.drawn").count() == 100
    assert tab.locator("article.drawn h2").first.text_content() == "999.ply" and tab.locator("canvas").count() < 50
    tab.locator("article").nth(60).scroll_into_view_if_needed()
    assert spot(tab.locator("article").nth(60).locator("canvas")) == near(seen(SPOT)[0])
    for box in (tab.locator("#source canvas").bounding_box(), tab.locator("#legend").bounding_box()):
        assert 0 <= box["y"] < 800 - box["height"] and tab.evaluate("scrollY") > 5000


def test_the_camera_follows_mouse_touch_and_keys(tab, show):
    show(Report("Test"), [drawn("a")], DOT._replace(rotations=TURN[None]))
    canvas, start = tab.locator("article canvas"), seen(SPOT @ TURN.T)[0, :2]
    assert spot(canvas) == near(start)

    pointer = start + np.array([0.2, -0.1])
    tab.mouse.move(*on_screen(canvas, pointer))
    tab.keyboard.down("Control")
    tab.mouse.wheel(0, -100)
    tab.keyboard.up("Control")
    assert spot(canvas) == near(pointer + (start - pointer) * np.exp(1 / 3))

    tab.keyboard.press("0")
    tab.keyboard.down("Shift")
    tab.mouse.down()
    tab.mouse.move(*on_screen(canvas, pointer + 0.3))
    tab.mouse.up()
    tab.keyboard.up("Shift")
    assert spot(canvas) == near(start + 0.3)

    tab.keyboard.press("0")
    session = tab.context.new_cdp_session(tab)
    for kind, reach in [("touchStart", 0.4), ("touchMove", 0.6), ("touchEnd", None)]:
        fingers = [on_screen(canvas, np.array([side * reach, 0])) for side in (-1, 1)] if reach else []
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in fingers]})
    assert spot(canvas) == near(1.5 * start)

    tab.keyboard.press("0")
    for _ in range(4):
        tab.keyboard.press("ArrowRight")
    assert spot(canvas) != near(start)
    tab.get_by_role("button", name="Reset view").click()
    tab.get_by_role("button", name="As given").click()
    tab.get_by_role("button", name="match").click()
    assert spot(canvas, [0, 0, 255]) == near(seen(SPOT)[0])


def test_the_arrows_turn_with_the_shape(tab, show):
    show(Report("Test", up="y"), [drawn("a")], DOT._replace(rotations=TURN[None]))
    for directions in (np.eye(3), TURN):
        for color, direction in zip(ARROWS.values(), seen(directions), strict=False):
            assert spot(tab.locator("article canvas"), list(color)) == pytest.approx(0.95 * direction[:2], abs=0.17)
        tab.get_by_role("button", name="As given").click()


def test_any_of_many_keypoints_is_paired_by_name(tab, show):
    names, points = [f"k{number}" for number in range(200)], np.zeros((200, 3))
    points[150] = [0, 0.8, 0]
    source = DOT._replace(keypoints=Marks(names, points))
    target = DOT._replace(keypoints=Marks(names[::-1], -points[::-1], np.arange(200) / 100))
    show(Report("Test", sources={"source": source}), [drawn("a")], target)
    spot(canvas := tab.locator("article canvas"))
    tab.evaluate("() => { window.texts = []; CanvasRenderingContext2D.prototype.fillText = text => texts.push(text) }")
    tab.mouse.click(*on_screen(canvas, seen(-points)[150]))
    spot(canvas)
    assert set(tab.evaluate("texts")) == {"k150", "k150 0.49"} and tab.locator("select").input_value() == "151. k150"
    tab.keyboard.press("]")
    assert tab.locator("select").input_value() == "152. k151"


def test_poses_picked_in_the_page_are_applied_by_the_command(tab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(choir, "load", lambda name, device: choir.OrientModel(SkewAxes(), device))
    files = [str(save(Path(f"{name}.npy"), chair_cloud(99)[0])) for name in "abc"]
    command = ["orient", *files, "-o", "out", "--up", "z"]
    assert choir_main(command) == 0
    before = json.loads(Path("out/rotations.json").read_text())["shapes"]

    tab.goto((tmp_path / "out/report.html").as_uri())
    tab.get_by_title("Choose pose 2").first.click()
    tab.keyboard.press("j")
    tab.keyboard.press("a")
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Save choices.json").click()
    download.value.save_as(tmp_path / "choices.json")

    assert choir_main([*command, "--choose", "choices.json"]) == 0
    after = json.loads(Path("out/rotations.json").read_text())["shapes"]
    expected = [before[0]["runners_up"][0]["rotation"], before[1]["rotation"], before[2]["rotation"]]
    assert [entry["rotation"] for entry in after] == expected
    assert [entry["chosen"] for entry in after] == [True, True, False]
    tab.reload()
    assert tab.locator(".badge").all_text_contents().count("✓ chosen") == 2 and not tab.problems
