"""Pictures for the run's folder, and the same as panels for W&B."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.loggers import WandbLogger
from matplotlib import colormaps
from matplotlib.figure import Figure
from torch import Tensor

from .metrics import PCK_THRESHOLDS


class Panel(NamedTuple):
    title: str
    points: Tensor
    colors: Tensor


def run_folder(trainer: Trainer) -> Path:
    """`trainer.log_dir` would wait for the other processes."""
    return Path((trainer.loggers and trainer.loggers[0].log_dir) or trainer.default_root_dir)


def wandb_run(trainer: Trainer) -> Any:
    return next((logger.experiment for logger in trainer.loggers if isinstance(logger, WandbLogger)), None)


def position_colors(points: Tensor) -> Tensor:
    low, high = points.aminmax(dim=0)
    return (points - low) / (high - low).clamp_min(1e-6)


def label_colors(labels: Tensor) -> Tensor:
    return torch.tensor(colormaps["tab10"](labels.cpu().numpy() % 10)[:, :3])


def cloud_figure(rows: list[list[Panel]]) -> Figure:
    """Clouds in the unit ball, seen from the front, above and to one side, with +y up."""
    columns = max(len(row) for row in rows)
    figure = Figure(figsize=(2.4 * columns, 2.5 * len(rows)))
    figure.subplots_adjust(0, 0, 1, 1 - 0.1 / len(rows), 0, 0.1)
    view = torch.tensor([[0.643, 0, -0.766], [-0.324, 0.906, -0.272], [0.694, 0.423, 0.583]])
    for i, row in enumerate(rows):
        for j, panel in enumerate(row):
            seen = panel.points.cpu().float() @ view.T
            order = seen[:, 2].argsort()
            axes = figure.add_subplot(len(rows), columns, i * columns + j + 1, aspect="equal")
            axes.scatter(seen[order, 0], seen[order, 1], c=panel.colors.cpu()[order].numpy(), s=4, linewidths=0)
            axes.set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.05))
            axes.set_title(panel.title, fontsize=9, parse_math=False)
            axes.set_axis_off()
    return figure


def publish_clouds(trainer: Trainer, name: str, rows: list[list[Panel]]) -> None:
    if not rows:
        return
    cloud_figure(rows).savefig(run_folder(trainer) / f"{name}.png")
    if run := wandb_run(trainer):
        import wandb

        # One scene a row, its clouds side by side.
        scenes = [
            torch.cat(
                [
                    torch.cat([panel.points.cpu() + torch.tensor([2.2 * j, 0, 0]), 255 * panel.colors.cpu()], dim=1)
                    for j, panel in enumerate(row)
                ]
            )
            for row in rows
        ]
        run.log({name: [wandb.Object3D(scene.numpy()) for scene in scenes], "trainer/global_step": trainer.global_step})


def publish_pck(trainer: Trainer, name: str, curves: dict[str, list[float]]) -> None:
    figure = Figure(figsize=(5, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel="Threshold, in bounding-box diagonals", ylabel="PCK (%)", ylim=(0, 100))
    for category, curve in curves.items():
        axes.plot(PCK_THRESHOLDS, curve, label=category.replace("$", r"\$"))
    axes.legend()
    figure.savefig(run_folder(trainer) / f"{name}.png")
    if run := wandb_run(trainer):
        import wandb

        run.log({name: wandb.plot.line_series(PCK_THRESHOLDS, list(curves.values()), list(curves), name, "threshold")})
