"""Rows of coloured clouds, with the camera and the palette of the commands' reports."""

from typing import NamedTuple

import numpy as np
from lightning.pytorch import Trainer
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from torch import Tensor

from vncore.inference.runner import as_array
from vncore.viz import camera, colors
from vncore.viz.lettering import name_or

from ..destinations import wandb_run
from .saving import save_figure

PANEL_INCHES, TITLE_SHARE, TITLE_SIZE, DOT_AREA = 2.5, 0.1, 9, 4
SCENE_STEP = np.array([2.2, 0, 0])
"""From one unit ball to the next in a W&B scene."""


class Panel(NamedTuple):
    title: str
    points: Tensor
    """In the unit ball, with +y up."""
    colors: ArrayLike | Tensor
    """`(n, 3)`, from 0 to 255."""


def position_colors(points: Tensor) -> Tensor:
    positions = as_array(points)
    return points.new_tensor(colors.position_colors(positions, positions))


def label_colors(labels: Tensor) -> np.ndarray:
    """A part has the same colour in every panel."""
    numbers = as_array(labels)
    return colors.label_colors(numbers, np.arange(numbers.max(initial=0) + 1))


def cloud_figure(rows: list[list[Panel]]) -> Figure:
    columns, limits = max(map(len, rows)), (-0.5 / camera.FILL, 0.5 / camera.FILL)
    figure = Figure(figsize=(PANEL_INCHES * columns, PANEL_INCHES * len(rows)))
    figure.subplots_adjust(left=0, bottom=0, right=1, top=1 - TITLE_SHARE / len(rows), wspace=0, hspace=TITLE_SHARE)
    for row, panels in enumerate(rows):
        for column, panel in enumerate(panels):
            right, up, depth = camera.seen(as_array(panel.points)).T
            order, shades = depth.argsort(), camera.shaded(as_array(panel.colors), depth) / 255
            axes = figure.add_subplot(len(rows), columns, row * columns + column + 1, aspect="equal")
            axes.scatter(right[order], up[order], c=shades[order], s=DOT_AREA, linewidths=0)
            axes.set(xlim=limits, ylim=limits)
            axes.set_title(name_or(panel.title, f"row {row + 1}"), fontsize=TITLE_SIZE, parse_math=False)
            axes.set_axis_off()
    return figure


def _scene(panels: list[Panel]) -> np.ndarray:
    """The clouds side by side, as rows of position and colour."""
    return np.vstack(
        [
            np.hstack([as_array(panel.points) + number * SCENE_STEP, as_array(panel.colors)])
            for number, panel in enumerate(panels)
        ]
    )


def publish_clouds(trainer: Trainer, name: str, rows: list[list[Panel]]) -> None:
    if not rows:
        return
    save_figure(trainer, name, cloud_figure(rows))
    if run := wandb_run(trainer):
        import wandb

        run.log({name: [wandb.Object3D(_scene(row)) for row in rows], "trainer/global_step": trainer.global_step})
