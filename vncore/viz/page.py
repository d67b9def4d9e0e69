"""The report as one HTML file that needs no network."""

import json
from html import escape
from pathlib import Path
from string import Template

import numpy as np

from vncore.viz.content import MAX_NAMED_KEYPOINTS, PITCH, YAW, Card, Report, printable

MAX_LEGEND_ENTRIES = 100


def _text(text: str) -> str:
    return escape(printable(text))


def _thousandths(points: np.ndarray) -> list[int]:
    return (points * 1000).round().astype(int).ravel().tolist()


def _card(card: Card) -> str:
    figures = "".join(
        f'<figure><figcaption>{_text(view.caption)}</figcaption><canvas role="img" '
        f'aria-label="{_text(card.title)}: {_text(view.caption)}"></canvas></figure>'
        for view in card.views
    )
    title = _text(card.title)
    return f'<section><h2 title="{title}">{title}</h2><p>{_text(card.subtitle)}</p>{figures}</section>'


def write_page(path: Path, report: Report) -> None:
    views = [
        {
            "points": _thousandths(view.points),
            "colors": view.colors.tobytes().hex(),
            "keypoints": _thousandths(view.keypoints),
        }
        for card in report.cards
        for view in card.views
    ]
    names = report.keypoint_names if len(report.keypoint_names) <= MAX_NAMED_KEYPOINTS else []
    data = json.dumps({"yaw": YAW, "pitch": PITCH, "views": views, "keypointNames": names}, separators=(",", ":"))
    legend = list(report.legend.items())[:MAX_LEGEND_ENTRIES]
    page = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).substitute(
        title=_text(report.title),
        notes="".join(f"<p>{_text(note)}</p>" for note in report.notes),
        legend="".join(
            f'<li><i style="background:#{rgb.tobytes().hex()}"></i>{_text(name)}</li>' for name, rgb in legend
        ),
        cards="\n".join(map(_card, report.cards)),
        data=data.replace("<", "\\u003c"),  # A name must not be able to close the script element.
    )
    path.write_text(page, encoding="utf-8")
