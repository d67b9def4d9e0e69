"""The share of correct keypoints against the threshold."""

from lightning.pytorch import Trainer
from matplotlib.figure import Figure

from vncore.viz.colors import palette
from vncore.viz.lettering import name_or

from ..destinations import wandb_run
from ..metrics import PCK_THRESHOLDS
from .saving import save_figure

FIGURE_INCHES = (5, 3.6)


def publish_pck(trainer: Trainer, name: str, curves: dict[str, list[float]]) -> None:
    figure = Figure(figsize=FIGURE_INCHES, layout="constrained")
    axes = figure.add_subplot(xlabel="Threshold, in bounding-box diagonals", ylabel="PCK (%)", ylim=(0, 100))
    colors = palette(len(curves)) / 255
    for number, (category, curve) in enumerate(curves.items()):
        label = name_or(category, f"category {number + 1}").replace("$", r"\$")
        axes.plot(PCK_THRESHOLDS, curve, label=label, color=colors[number])
    axes.legend()
    save_figure(trainer, name, figure)
    if run := wandb_run(trainer):
        import wandb

        run.log({name: wandb.plot.line_series(PCK_THRESHOLDS, list(curves.values()), list(curves), name, "threshold")})
