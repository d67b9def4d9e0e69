"""Where a figure goes."""

from lightning.pytorch import Trainer
from matplotlib.figure import Figure

from vncore.io.atomic import writing_atomically

from ..destinations import run_folder


def save_figure(trainer: Trainer, name: str, figure: Figure) -> None:
    with writing_atomically(run_folder(trainer) / f"{name}.png") as scratch:
        figure.savefig(scratch)
