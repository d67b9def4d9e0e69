"""The first shapes of a report as a PNG: one column for each, and one row for each way to see it."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from vncore.viz.camera import FILL, seen, shaded
from vncore.viz.colors import ARROWS
from vncore.viz.content import MAX_NAMED_KEYPOINTS, Drawing, DrawingTexts, Report, Row, in_review_order
from vncore.viz.lettering import draw_text, name_or

SHAPES_ACROSS, MAX_SHAPES, MAX_LEGEND_ROWS = 6, 12, 4
CELL, HEADING, MARGIN, LEGEND_ROW, LEGEND_COLUMN = 640, 100, 20, 50, 320
DOT, MARK, SWATCH, ARROW_WIDTH, LARGE_TEXT, SMALL_TEXT = 5.5, 9, 13, 5, 28, 22
"""In pixels of the drawing, which is halved at the end to smooth its edges."""
ARROW_SPAN = (0.6, 1.0)
INK, FAINT_INK = (30, 30, 30), (110, 110, 110)


class _Column(NamedTuple):
    title: str
    subtitle: str
    drawing: Drawing


def write_picture(path: Path, report: Report, rows: Sequence[Row], drawing_texts: DrawingTexts) -> None:
    """A name that the font cannot draw gives way to its number in the page's lists."""
    columns = _columns(report, rows, drawing_texts)
    width = CELL * max(1, min(len(columns), SHAPES_ACROSS))
    column_height = HEADING + CELL * (1 + max((len(column.drawing.colors) for column in columns), default=-1))
    legend_top = column_height * max(1, math.ceil(len(columns) / SHAPES_ACROSS))
    legend_across = width // LEGEND_COLUMN
    legend = list(report.legend.items())[: legend_across * MAX_LEGEND_ROWS]
    height = legend_top + LEGEND_ROW * math.ceil(len(legend) / legend_across) + MARGIN
    image = Image.new("RGB", (width, height), "white")
    draw = ImageDraw.Draw(image)
    if not columns:
        draw_text(draw, (MARGIN, MARGIN), "No results to draw", LARGE_TEXT, INK, CELL)
    for number, column in enumerate(columns):
        row, place = divmod(number, SHAPES_ACROSS)
        _draw_column(draw, CELL * place, column_height * row, column, report)
    for number, (name, color) in enumerate(legend):
        row, place = divmod(number, legend_across)
        left, top = LEGEND_COLUMN * place + MARGIN, legend_top + LEGEND_ROW * row
        _draw_disc(draw, left + SWATCH, top + SWATCH, SWATCH, tuple(color.tolist()))
        text = name_or(name, f"label {number + 1} in the page")
        draw_text(draw, (left + 3 * SWATCH, top), text, SMALL_TEXT, INK, LEGEND_COLUMN - 3 * SWATCH - MARGIN)
    image.reduce(2).save(path, "PNG", compress_level=1)


def _columns(report: Report, rows: Sequence[Row], drawing_texts: DrawingTexts) -> list[_Column]:
    drawn = [(number, row) for number, row in enumerate(in_review_order(rows), 1) if row.digest][:MAX_SHAPES]
    columns = []
    if drawn and report.sources:
        name = next(iter([*drawn[0][1].sources, *report.sources]))
        columns.append(_Column(name_or(name, "the source in the page"), "source", report.sources[name]))
    for number, row in drawn[: MAX_SHAPES - len(columns)]:
        title = name_or(row.name, f"no. {number} in the page's list")
        subtitle = f"no. {number}: {row.state}, confidence {row.confidence:.2f}"
        columns.append(_Column(title, subtitle, Drawing.from_text(drawing_texts(row.name))))
    return columns


def _draw_column(draw: ImageDraw.ImageDraw, left: int, top: int, column: _Column, report: Report) -> None:
    drawing, text_width = column.drawing, CELL - 2 * MARGIN
    draw_text(draw, (left + MARGIN, top + MARGIN), column.title, LARGE_TEXT, INK, text_width)
    draw_text(draw, (left + MARGIN, top + 3 * MARGIN), column.subtitle, SMALL_TEXT, FAINT_INK, text_width)
    as_given, posed = report.frame.T, report.frame.T @ drawing.rotations[0]
    views = [("as given", as_given, next(iter(drawing.colors.values())))]
    views += [(caption, posed, colors) for caption, colors in drawing.colors.items()]
    for number, (caption, rotation, colors) in enumerate(views):
        view_top = top + HEADING + CELL * number
        center = np.array([left + CELL / 2, view_top + CELL / 2])
        _draw_cloud(draw, center, drawing.points @ rotation.T, colors)
        _draw_keypoints(draw, center, drawing.keypoints.points @ rotation.T, drawing.keypoints.names)
        if report.up:
            _draw_arrows(draw, center, posed @ rotation.T)
        draw_text(draw, (left + MARGIN, view_top), caption, SMALL_TEXT, FAINT_INK, text_width)


def _pixels(center: np.ndarray, seen_points: np.ndarray) -> list[list[float]]:
    return (center + seen_points[:, :2] * [FILL * CELL, -FILL * CELL]).tolist()


def _draw_disc(draw: ImageDraw.ImageDraw, x: float, y: float, radius: float, color: tuple | str) -> None:
    draw.ellipse((x - radius, y - radius, x + radius, y + radius), color)


def _draw_cloud(draw: ImageDraw.ImageDraw, center: np.ndarray, points: np.ndarray, colors: np.ndarray) -> None:
    points = seen(points)
    order = np.argsort(points[:, 2], kind="stable")
    for (x, y), color in zip(_pixels(center, points[order]), shaded(colors, points[:, 2])[order].tolist(), strict=True):
        _draw_disc(draw, x, y, DOT, tuple(color))


def _draw_keypoints(draw: ImageDraw.ImageDraw, center: np.ndarray, points: np.ndarray, names: Sequence[str]) -> None:
    for number, ((x, y), name) in enumerate(zip(_pixels(center, seen(points)), names, strict=True), 1):
        _draw_disc(draw, x, y, MARK, "white")
        _draw_disc(draw, x, y, DOT, INK)
        if len(names) <= MAX_NAMED_KEYPOINTS:
            draw_text(draw, (x + MARK, y - SMALL_TEXT), name_or(name, f"no. {number}"), SMALL_TEXT, INK, CELL // 3)


def _draw_arrows(draw: ImageDraw.ImageDraw, center: np.ndarray, directions: np.ndarray) -> None:
    for (name, color), direction in zip(ARROWS.items(), directions, strict=False):
        start, tip = _pixels(center, seen(np.outer(ARROW_SPAN, direction)))
        draw.line([*start, *tip], "white", 2 * ARROW_WIDTH)
        draw.line([*start, *tip], color, ARROW_WIDTH)
        _draw_disc(draw, tip[0], tip[1], MARK, color)
        draw_text(draw, (tip[0] - 2 * MARK, tip[1] + MARK), name, SMALL_TEXT, color, CELL)
