"""The LightningModule: a network and its loss."""

import json
import math
import sys
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from lightning.pytorch import LightningModule
from lightning.pytorch.utilities import rank_zero_warn
from torch import Tensor
from torch.optim.lr_scheduler import ReduceLROnPlateau

from vncore.batches import Batch
from vncore.errors import InputError
from vncore.network import Network, frozen_parts, keep_parts
from vncore.registry import as_plain_data, register_package
from vncore.store import checkpoints
from vncore.store.checkpoints import ORIGIN, Checkpoint
from vncore.store.migrations import FORMAT, KEY
from vncore.training.acceleration import fused
from vncore.training.loss import Loss
from vncore.training.optimization import Optimization
from vncore.training.resuming import Position, Resumable, restart_from
from vncore.training.scoring import scorers_of, shape_data


class Learner(LightningModule):
    """Trains `network` on `loss`. Callbacks do the scoring.

    Args:
        network: What is trained, or a baseline.
        loss: Needed for training only.
        optimization: The optimizer and its schedule.
        compile: Whether `torch.compile` fuses the training step. By default it does on a GPU, if there is a compiler.
    """

    program: ClassVar[str]
    packages: ClassVar[tuple[str, ...]]
    """Where the networks and losses lie that a config may name."""
    protocols: ClassVar[tuple[type, ...]]

    def __init__(
        self,
        network: Network,
        loss: Loss | None = None,
        optimization: Optimization = Optimization(),  # noqa: B008
        compile: bool | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(network, self.protocols):
            raise InputError(f"{type(network).__name__} is not a network for `{self.program}`")
        if loss is not None:
            if not loss.accepts(network):
                raise InputError(
                    f"{type(loss).__name__} cannot train {type(network).__name__}: choose another model.loss"
                )
            loss.prepare(network)
        self.network: Any = network
        self.loss, self.optimization, self.wants_compile = loss, optimization, compile
        self.loss_terms: Any = loss
        self.run_config: dict[str, Any] = {}
        self.origin: dict[str, Any] | None = None
        """The checkpoint that the weights are those of, for `results.json`."""
        self._latest_terms: dict[str, Tensor] = {}
        self._resumed: tuple[Position, int, dict[str, Any]] | None = None

    @classmethod
    def register_classes(cls) -> None:
        for package in cls.packages:
            register_package(package)

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | Path,
        map_location: str | torch.device | None = None,
        strict: bool | None = None,
        weights_only: bool | None = None,
        **changes: Any,
    ) -> Self:
        """The module of a checkpoint or of a shipped model's name, on the CPU by default. It is read weights only.

        Other keywords replace the constructor's arguments. Without `strict`, a given `network` takes what fits it.
        """
        cls.register_classes()
        checkpoint = checkpoints.read_checkpoint(checkpoints.find_checkpoint(checkpoint_path, cls.program), cls.program)
        stored = checkpoint[KEY]["config"]["model"]
        if "network" in changes:
            checkpoints.load_weights(changes["network"], checkpoint, strict=strict is not False)
        else:
            changes["network"] = checkpoints.restore_network(checkpoint).train()
        if "loss" not in changes and stored.get("loss"):
            changes["loss"] = Loss.from_spec(stored["loss"])
        module = cls(**{"optimization": _optimization_of(checkpoint), "compile": stored.get("compile")} | changes)
        module.origin = checkpoints.origin_of(checkpoint)
        return module.to(map_location)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.loss_terms(self.network, batch)

    def on_fit_start(self) -> None:
        self.loss_terms, self.origin = fused(self.loss, self.device, self.wants_compile), None

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        try:
            terms = self(batch)
        except StopIteration as error:  # Lightning would take it for the end of the epoch, and train on nothing
            raise RuntimeError("the loss or the network raised StopIteration") from error
        total = torch.stack(list(terms.values())).sum()
        # Through the sum, one process's NaN stops the others too.
        if not self.trainer.strategy.reduce(total.detach().clone(), reduce_op="sum").isfinite():
            raise InputError(
                f"the loss is not finite at step {self.global_step}; earlier checkpoints are kept. "
                "Lower model.optimization.learning_rate"
            )
        self._latest_terms = {"loss": total, **terms}
        return total

    def on_train_batch_end(self, outputs: Any, batch: Batch, batch_idx: int) -> None:
        """Logging is slow, so it is done only for the steps that Lightning hands to the loggers."""
        terms, self._latest_terms = self._latest_terms, {}
        interval = self.trainer.log_every_n_steps  # type: ignore[attr-defined]
        if self.trainer.should_stop or (interval and self.global_step % interval == 0):
            for name, value in terms.items():
                self.log(f"train/{name}", value, prog_bar=name == "loss")

    def on_validation_epoch_start(self) -> None:
        self.loss_and_count = torch.zeros(2, device=self.device)

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        if self.loss is None:
            return
        if data := shape_data(self.trainer):
            if batch_idx % self.trainer.world_size != self.global_rank:
                return  # every process is given every batch, and takes its share
            batch = data.at_training_size(batch)
        self.loss_and_count[0] += sum(self.loss(self.network, batch).values()) * len(batch["points"])
        self.loss_and_count[1] += len(batch["points"])

    def on_validation_epoch_end(self) -> None:
        if self.loss is None:
            return
        total, count = self.trainer.strategy.reduce(self.loss_and_count, reduce_op="sum")
        self.log("val/loss", total / count, sync_dist=True, reduce_fx="max")
        if self.trainer.state.fn == "fit" and not self.trainer.sanity_checking:
            scheduler = self.lr_schedulers()
            if isinstance(scheduler, ReduceLROnPlateau):
                scheduler.step(float(total / count))

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        """The callbacks score the batch."""

    def on_test_end(self) -> None:
        if not scorers_of(self.trainer) and not self.trainer.callback_metrics:
            rank_zero_warn("Nothing was scored: give the Trainer a scorer from `vncore.callbacks` as a callback.")

    def configure_optimizers(self) -> Any:
        trainable = [parameter for parameter in self.parameters() if parameter.requires_grad]
        if self.loss is None or not trainable:
            raise InputError(f"nothing to train: {type(self.network).__name__} needs weights and a model.loss")
        # Under float16 a fused optimizer unscales the gradients itself, which is too late to clip them.
        optimizer = self.optimization.optimizer(trainable, fused=self.trainer.precision != "16-mixed")
        scheduler = self.optimization.scheduler(optimizer, *self._run_length())
        if self._resumed is not None:
            self.optimization.require_same_length(scheduler.state_dict(), self._resumed[2])
        config: dict[str, Any] = {"scheduler": scheduler, "interval": self.optimization.schedule_interval}
        if isinstance(scheduler, ReduceLROnPlateau):
            # Validation steps it. Lightning would do so after the checkpoint is saved, and in epochs without a score.
            config |= {"monitor": "val/loss", "frequency": sys.maxsize}
        self._resumed = None
        return {"optimizer": optimizer, "lr_scheduler": config}

    def _run_length(self) -> tuple[float, float]:
        """The run's steps and epochs. Earlier epochs count as they were, whatever an epoch's length is now."""
        trainer = self.trainer
        steps, batches = trainer.estimated_stepping_batches, trainer.num_training_batches
        steps, epochs = (math.inf if limit in (None, -1) else limit for limit in (steps, trainer.max_epochs))
        if math.isinf(batches):
            return steps, epochs
        per_epoch = math.ceil(batches / trainer.accumulate_grad_batches)
        if self._resumed is not None:
            (epoch, batch), step, _ = self._resumed
            if batch >= batches:
                raise InputError(f"the run stopped after {batch} batches of an epoch, so an epoch must be longer")
            left = per_epoch * (epochs - epoch) - batch // trainer.accumulate_grad_batches
            steps = min(step + left, math.inf if trainer.max_steps == -1 else trainer.max_steps)
        return steps, epochs if math.isinf(steps) else min(epochs, math.ceil(steps / max(per_epoch, 1)))

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        # Lightning refuses to clip for a fused optimizer under mixed precision, though only float16 scales gradients.
        if not gradient_clip_val or self.trainer.precision != "bf16-mixed":
            super().configure_gradient_clipping(optimizer, gradient_clip_val, gradient_clip_algorithm)
        elif gradient_clip_algorithm == "value":
            torch.nn.utils.clip_grad_value_(self.parameters(), gradient_clip_val)
        else:
            torch.nn.utils.clip_grad_norm_(self.parameters(), gradient_clip_val)

    def on_load_checkpoint(self, checkpoint: Checkpoint) -> None:
        fitting, data = self.trainer.state.fn == "fit", self.trainer.datamodule  # type: ignore[attr-defined]
        if ORIGIN not in checkpoint:  # a plain Trainer has read it, perhaps from a URL
            path = Path(str(self.trainer.ckpt_path))
            checkpoints.accept(checkpoint, path, self.program, path.read_bytes() if path.is_file() else None)
        named = [name for name, part in frozen_parts(self).items() if part.loaded and not (fitting and part.thawed)]
        checkpoint["state_dict"] = keep_parts(self, checkpoint["state_dict"], named)
        self.origin = checkpoints.origin_of(checkpoint)
        if fitting:
            self.require_resumable(checkpoint)
            if isinstance(data, Resumable):
                position = restart_from(checkpoint, self.trainer.accumulate_grad_batches)
                self._resumed = position, checkpoint["global_step"], checkpoint["lr_schedulers"][0]
                data.resume_at(position)

    def require_resumable(self, checkpoint: Checkpoint) -> None:
        if not all(checkpoint.get(key) for key in ("optimizer_states", "lr_schedulers", "loops")):
            raise InputError(f"{checkpoint[ORIGIN]['path']} holds weights only: start from it with --init_from")
        self.optimization.require_resumable(_optimization_of(checkpoint))

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        own = {"loss": self.loss, "optimization": self.optimization, "compile": self.wants_compile}
        model = self.run_config.get("model") or {name: _storable(value) for name, value in own.items()}
        config = self.run_config | {"model": model | {"network": self.network.spec()}}
        checkpoint[KEY] = checkpoint.get(KEY, {}) | {"format": FORMAT, "program": self.program, "config": config}


def _optimization_of(checkpoint: Checkpoint) -> Optimization:
    return Optimization(**checkpoint[KEY]["config"]["model"].get("optimization") or {})


def _storable(value: Any) -> Any:
    """None for a loss that was given tensors or other objects, which would make the checkpoint unreadable."""
    try:
        return json.loads(json.dumps(as_plain_data(value)))
    except TypeError:
        return None
