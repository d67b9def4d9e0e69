"""The review page: one HTML file that needs no network."""

from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from pathlib import Path
from string import Template

from vncore.viz import camera
from vncore.viz.colors import ARROWS, CONFIDENCE_STOPS
from vncore.viz.content import (
    CONFIDENCE,
    MAX_NAMED_KEYPOINTS,
    POSITION_STEPS,
    DrawingTexts,
    Report,
    Row,
    in_review_order,
    script_json,
)

ASSETS = Path(__file__).with_name("assets")
SCRIPTS = ("drawing.js", "camera.js", "choices.js", "review.js")
DRAWING_BYTES = 35_000_000
"""The least sure results are drawn until the page holds this much: about 2,000 poses, or 1,000 labelled shapes."""


def write_page(path: Path, report: Report, rows: Sequence[Row], drawing_texts: DrawingTexts) -> None:
    """Names reach the page as JSON only, and its scripts set them as text."""
    rows, drawings, size = in_review_order(rows), {}, 0
    for number, row in enumerate(rows):
        if row.digest and size < DRAWING_BYTES:
            drawings[number] = drawing_texts(row.name)
            size += len(drawings[number])
    data = {
        "notes": list(report.notes),
        "up": report.up,
        "frame": report.frame.tolist(),
        "legend": [[name, color.tolist()] for name, color in report.legend.items()],
        "sources": list(report.sources),
        "rows": [row._asdict() for row in rows],
        "style": {
            "yaw": camera.YAW,
            "pitch": camera.PITCH,
            "fill": camera.FILL,
            "farShade": camera.FAR_SHADE,
            "arrows": ARROWS,
            "confidenceCaption": CONFIDENCE,
            "confidenceStops": CONFIDENCE_STOPS,
            "positionSteps": POSITION_STEPS,
            "maxNamedKeypoints": MAX_NAMED_KEYPOINTS,
        },
    }
    with path.open("w", encoding="utf-8") as file:
        head, tail = _template().split("<!-- data -->")
        file.write(Template(head).substitute(title=escape(report.title)))
        file.writelines(_elements("data", [("", script_json(data))]))
        file.writelines(_elements("source-", enumerate(report.source_texts)))
        file.writelines(_elements("drawing-", drawings.items()))
        file.write(tail)


def _elements(prefix: str, texts: Iterable[tuple[object, str]]) -> Iterable[str]:
    """One element for each, so that the browser parses a drawing only when it comes into view."""
    return (f'<script type="application/json" id="{prefix}{key}">{text}</script>\n' for key, text in texts)


@cache
def _template() -> str:
    page, style, *scripts = (
        (ASSETS / name).read_text(encoding="utf-8") for name in ("page.html", "page.css", *SCRIPTS)
    )
    return page.replace("/* style */", style).replace("/* scripts */", "\n".join(scripts))
