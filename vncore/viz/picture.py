"""The report as a PNG."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial.transform import Rotation

from vncore.viz.content import MAX_NAMED_KEYPOINTS, PITCH, YAW, Report, View, printable

COLUMNS, MAX_CARDS = 6, 12
CELL, HEADING, LEGEND_ROW, LEGEND_COLUMN, MAX_LEGEND_ROWS = 640, 100, 50, 320, 4
"""In pixels of the drawing, which is halved at the end to smooth its edges."""
INK, FAINT_INK = (30, 30, 30), (110, 110, 110)


def write_picture(path: Path, report: Report) -> None:
    cards = report.cards[:MAX_CARDS]
    width = CELL * min(len(cards), COLUMNS)
    card_height = HEADING + CELL * max(len(card.views) for card in cards)
    legend_top = card_height * -(-len(cards) // COLUMNS)
    legend_columns = width // LEGEND_COLUMN
    legend = list(report.legend.items())[: legend_columns * MAX_LEGEND_ROWS]
    image = Image.new("RGB", (width, legend_top + LEGEND_ROW * -(-len(legend) // legend_columns) + 20), "white")
    draw = ImageDraw.Draw(image)
    for number, card in enumerate(cards):
        left, top = CELL * (number % COLUMNS), card_height * (number // COLUMNS)
        _draw_text(draw, left + 20, top + 20, card.title, 30, INK)
        _draw_text(draw, left + 20, top + 58, card.subtitle, 24, FAINT_INK)
        for row, view in enumerate(card.views):
            _draw_view(draw, left, top + HEADING + CELL * row, view, report.keypoint_names)
    for number, (name, color) in enumerate(legend):
        left, top = LEGEND_COLUMN * (number % legend_columns), legend_top + LEGEND_ROW * (number // legend_columns)
        draw.ellipse((left + 20, top + 10, left + 46, top + 36), tuple(color.tolist()))
        _draw_text(draw, left + 58, top + 7, name, 26, INK, LEGEND_COLUMN - 70)
    image.reduce(2).save(path, compress_level=3)


def _draw_text(
    draw: ImageDraw.ImageDraw, left: float, top: float, text: str, size: int, color: tuple, width: int = CELL - 40
) -> None:
    font, text = ImageFont.load_default(size), printable(text[-120:])
    while draw.textlength(text, font) > width:
        text = "..." + text[4:]
    draw.text((left, top), text, color, font, stroke_width=2, stroke_fill="white")


def _draw_view(draw: ImageDraw.ImageDraw, left: int, top: int, view: View, keypoint_names: list[str]) -> None:
    camera = Rotation.from_euler("yx", [YAW, PITCH]).as_matrix()

    def project(points: np.ndarray) -> np.ndarray:
        return points @ camera.T * [0.47 * CELL, -0.47 * CELL, 1] + [left + CELL / 2, top + CELL / 2, 0]

    projected = project(view.points)
    order = np.argsort(projected[:, 2])
    shaded = (view.colors * (0.88 + 0.12 * projected[:, 2:])).astype(int)
    for (x, y, _), color in zip(projected[order].tolist(), shaded[order].tolist(), strict=True):
        draw.ellipse((x - 5.5, y - 5.5, x + 5.5, y + 5.5), tuple(color))
    for (x, y, _), name in zip(project(view.keypoints).tolist(), keypoint_names, strict=False):
        draw.ellipse((x - 9, y - 9, x + 9, y + 9), INK, "white", 3)
        if len(keypoint_names) <= MAX_NAMED_KEYPOINTS:
            _draw_text(draw, x + 12, y - 26, name, 22, INK, 200)
    _draw_text(draw, left + 20, top + 4, view.caption, 22, FAINT_INK)
