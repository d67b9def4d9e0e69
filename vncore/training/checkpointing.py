"""The callbacks that keep `best.ckpt` and `last.ckpt`."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from vncore.errors import InputError
from vncore.store.checkpoints import KEY, read_checkpoint, write_checkpoint
from vncore.training.run_folder import BEST, LAST
from vncore.training.scoring import LOSS, Scoring, ShapeData, logged_scores, measure_of

Mode = Literal["min", "max"]


class SafeCheckpointIO(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        write_checkpoint(checkpoint, Path(path))

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        checkpoint = read_checkpoint(Path(path))
        checkpoint.get("callbacks", {}).pop("Timer", None)  # `max_time` limits one command, not all of a run's
        return checkpoint


@dataclass(frozen=True)
class Selection:
    """The rule that picks `best.ckpt`, and the validation that it picked."""

    metric: str
    higher_is_better: bool
    uses_labels: bool | None = None
    """None where no scorer says."""
    step: int | None = None
    scores: dict[str, float] | None = None

    @property
    def merit(self) -> float:
        score = math.nan if self.scores is None else self.scores[self.metric]
        return -math.inf if math.isnan(score) else score if self.higher_is_better else -score

    def __str__(self) -> str:
        return f"the {'highest' if self.higher_is_better else 'lowest'} {self.metric}"


def selection_rule(
    scorers: list[Scoring], network: Any, data: ShapeData, monitor: str | None, mode: Mode | None
) -> Selection:
    """By `monitor`, or by the first score that a scorer offers. Labels pick only a network that trains on labels."""
    if monitor is None:
        offers = ((scorer, scorer.selecting_metric(network, data)) for scorer in scorers)
        usable = (
            name for scorer, name in offers if name and (data.train_labels or not scorer.measures[name].uses_labels)
        )
        monitor = f"val/{next(usable, LOSS)}"
    measure = measure_of(monitor, scorers)
    if mode is not None:
        return Selection(monitor, mode == "max", measure.uses_labels if measure else None)
    if measure is None or measure.higher_is_better is None:
        raise InputError(
            f"no scorer says whether a higher {monitor} is better: check it, or add --monitor_mode max|min"
        )
    return Selection(monitor, measure.higher_is_better, measure.uses_labels)


class BestCheckpoint(Checkpoint):
    """Keeps `best.ckpt`. The score to beat lies in that file alone, so it moves with the run's folder."""

    def __init__(self, folder: Path, best: Selection) -> None:
        self.path, self.best = folder / BEST, best

    def on_train_batch_end(self, trainer: Trainer, *args: Any, **kwargs: Any) -> None:
        """However a run ends, its last weights are validated, so `best.ckpt` never misses the end of training."""
        last_batch = trainer.is_last_batch and trainer.current_epoch + 1 == trainer.max_epochs
        if last_batch or trainer.global_step == trainer.max_steps:
            trainer.should_stop = True
        if trainer.should_stop:
            trainer.check_val_every_n_epoch = 1

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.sanity_checking:
            return
        metric, logged = self.best.metric, {key: float(value) for key, value in trainer.callback_metrics.items()}
        if metric not in logged:
            known = ", ".join(key for key in logged_scores(trainer, "val") if key.count("/") == 1 and "@" not in key)
            raise InputError(f"validation gives no {metric} on this data; --monitor can be one of {known}")
        scores = logged_scores(trainer, "val") | {metric: logged[metric]}
        latest = replace(self.best, step=trainer.global_step, scores=scores)
        if trainer.strategy.broadcast(self.best.scores is None or latest.merit > self.best.merit):
            self.best = latest
            trainer.save_checkpoint(self.path, weights_only=False)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.enable_validation:
            trainer.save_checkpoint(self.path, weights_only=False)

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        if self.best.step == trainer.global_step:
            checkpoint.setdefault(KEY, {})["selection"] = asdict(self.best)


class LastCheckpoint(Checkpoint):
    """Writes `last.ckpt` after every epoch, validated or not.

    Args:
        folder: The run's folder.
        validation: What the run validates on, by which a resumed run tells whether its scores can be compared.
        before_saving: Brings the folder's other files up to date, so that none is behind the checkpoint.
    """

    def __init__(self, folder: Path, validation: dict[str, Any] | None, before_saving: Callable[[], None]) -> None:
        self.path, self.validation, self.before_saving = folder / LAST, validation, before_saving

    def save(self, trainer: Trainer) -> None:
        self.before_saving()
        trainer.save_checkpoint(self.path, weights_only=False)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.save(trainer)

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint.setdefault(KEY, {})["validation"] = self.validation
