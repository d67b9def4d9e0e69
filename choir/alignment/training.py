"""Aligning the training shapes inside a run, for the networks that learn from shapes in one pose."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.utilities import rank_zero_info
from torch import Tensor

from choir.alignment.collection import Alignment, align_clouds
from choir.alignment.common_frame import usual_rotation
from vncore.neighbors import spread_rows
from vncore.network import Frozen
from vncore.protocols import Orientation, Orienter
from vncore.rotations import angle_between

_KEY = "alignment"
_SPLITS = {"fit": ("train", "val"), "validate": ("val",)}
_DOUBTFUL = 0.9
"""A trained orienter may overrule a pose whose confidence is below this."""
_CONVINCED, _OVERRULING_DEGREES = 0.7, 30
"""It does so with at least this probability, for a pose at least this far away."""
_FRAME_SHAPES = 48
_ORIENTER_POINTS, _ORIENTER_BATCH = 1024, 4
_NAMED_STRAYS = 5


class SelfAlignment(Callback):
    """Turns the training and validation shapes of each category into one pose. It reads their points and nothing else.

    Args:
        enabled: Without it, the shapes are used as they are stored. With it, a category that is stored aligned keeps
            its frame, and only its strays are turned.
        realign: After each epoch, let the orienter that is being trained correct the poses that were doubtful.
    """

    def __init__(self, enabled: bool = False, realign: bool = True) -> None:
        self.enabled, self.realign = enabled, realign
        self.marks: dict[str, Tensor] = {}
        """By split, a point of each shape as it was read, by which a resumed run knows that its data is the same."""
        self.rotations: dict[str, Tensor] = {}
        """By split, how each shape has been turned since."""
        self.doubtful = torch.zeros(0, dtype=torch.long)
        """The training shapes that the orienter may turn."""

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if not self.enabled or stage not in _SPLITS or self.marks:
            return
        data, config = _data(trainer), getattr(pl_module, "run_config", {})
        self.marks = {split: torch.tensor(data.splits[split].points[:, 0]) for split in _SPLITS[stage]}
        self.rotations = {split: torch.eye(3).repeat(len(marks), 1, 1) for split, marks in self.marks.items()}
        # Lightning has made its first loader by the time that training starts, so this cannot wait for a later hook.
        if stage != "fit" or not config.get("ckpt_path"):
            part = getattr(pl_module.network, "orienter", None)
            trained = stage != "fit" or (part.loaded if isinstance(part, Frozen) else config.get("init_from"))
            self._align(trainer, _orienter(pl_module) if trained else None)

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        if self.marks:
            checkpoint[_KEY] = {"marks": self.marks, "rotations": dict(self.rotations), "doubtful": self.doubtful}

    def on_load_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        if not self.marks or not getattr(pl_module, "run_config", {}).get("ckpt_path"):
            return
        stored = checkpoint.get(_KEY)
        if stored and all(_same_points(marks, stored["marks"][split]) for split, marks in self.marks.items()):
            self.doubtful = stored["doubtful"]
            self._turn(trainer, stored["rotations"])
        else:
            self._align(trainer, _orienter(pl_module))

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        orienter, last = _orienter(pl_module), trainer.current_epoch + 1 == trainer.max_epochs
        if not (self.realign and len(self.doubtful)) or orienter is None or last or trainer.should_stop:
            return
        points = torch.from_numpy(_data(trainer).splits["train"].points)
        turns = torch.eye(3).repeat(len(points), 1, 1)
        if trainer.is_global_zero:
            rotations, probabilities = (values[:, 0] for values in _orient(orienter, points[self.doubtful]))
            overruled = (probabilities > _CONVINCED) & (angle_between(rotations, torch.eye(3)) > _OVERRULING_DEGREES)
            turns[self.doubtful[overruled]] = rotations[overruled]
            for logger in trainer.loggers:
                logger.log_metrics({"train/realigned": float(overruled.sum())}, trainer.global_step)
        self._turn(trainer, {"train": trainer.strategy.broadcast(turns)})

    def _align(self, trainer: Trainer, trained: Any) -> None:
        found = _align_splits(_data(trainer), list(self.marks), trained) if trainer.is_global_zero else None
        rotations, self.doubtful = trainer.strategy.broadcast(found)  # type: ignore[misc]
        self._turn(trainer, rotations)

    def _turn(self, trainer: Trainer, rotations: dict[str, Tensor]) -> None:
        for split, turns in rotations.items():
            _data(trainer).turn_shapes(split, turns)
            self.rotations[split] = turns @ self.rotations[split]


def _data(trainer: Trainer) -> Any:
    return trainer.datamodule  # type: ignore[attr-defined]


def _same_points(first: Tensor, second: Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second, atol=1e-5)


def _orienter(module: LightningModule) -> Any:
    part = getattr(module.network, "orienter", None)
    network = part.network if isinstance(part, Frozen) else module.network
    return network if isinstance(network, Orienter) else None


def _align_splits(data: Any, splits: list[str], trained: Any) -> tuple[dict[str, Tensor], Tensor]:
    """Each split's rotations, and the first split's doubtful rows. The other splits follow the first one's anchors."""
    sets = [data.splits[split] for split in splits]
    categories = torch.cat([torch.from_numpy(shapes.category) for shapes in sets])
    names = [name for shapes in sets for name in shapes.ids]
    rotations, doubtful = torch.eye(3).repeat(len(names), 1, 1), torch.zeros(len(names), dtype=torch.bool)
    for category in categories.unique().tolist():
        rows = (categories == category).nonzero()[:, 0]
        parts = [torch.from_numpy(shapes.points[shapes.category == category]) for shapes in sets]
        clouds = torch.cat(parts)
        alignment = align_clouds(clouds, eligible=len(parts[0]), progress=True)
        poses = alignment.rotations[:, 0]
        if not alignment.came_aligned:
            doubtful[rows] = alignment.confidence < _DOUBTFUL
            if trained is not None:  # it keeps what it knows only if the set takes its frame
                sample = spread_rows(len(rows), _FRAME_SHAPES, rows.device)
                found = _orient(trained, clouds[sample] @ poses[sample].mT).rotations[:, 0]
                poses = usual_rotation(found)[0] @ poses
        rotations[rows] = poses
        rank_zero_info(f"{data.category_names[category]}: {_outcome(alignment, [names[row] for row in rows])}")
    by_split = dict(zip(splits, rotations.split([len(shapes) for shapes in sets]), strict=True))
    return by_split, doubtful[: len(sets[0])].nonzero()[:, 0]


def _outcome(alignment: Alignment, names: list[str]) -> str:
    if not alignment.came_aligned:
        return f"the {len(names)} shapes were in different poses, and are now aligned with each other"
    strays = [name for name, turned in zip(names, alignment.turned, strict=True) if turned]
    named = ", ".join(strays[:_NAMED_STRAYS] + ["..."] * (len(strays) > _NAMED_STRAYS))
    return f"the {len(names)} shapes are aligned" + (f", but for {len(strays)}, now turned: {named}" if strays else "")


@contextmanager
def _evaluating(network: torch.nn.Module) -> Iterator[None]:
    was_training = network.training
    network.eval()
    with torch.no_grad():
        yield
    network.train(was_training)


def _orient(orienter: Any, clouds: Tensor) -> Orientation:
    device = next(orienter.parameters(), clouds).device
    with _evaluating(orienter):
        parts = [orienter.orient(part.to(device)) for part in clouds[:, :_ORIENTER_POINTS].split(_ORIENTER_BATCH)]
    return Orientation._make(torch.cat(values).float().cpu() for values in zip(*parts, strict=True))
