"""The LightningModule: a network and its loss."""

from typing import Any, ClassVar

import torch
from lightning.pytorch import LightningModule
from torch import Tensor

from vncore.batches import Batch
from vncore.errors import InputError
from vncore.network import Network, frozen_parts, keep_parts
from vncore.store import checkpoints
from vncore.training.acceleration import fused
from vncore.training.loss import Loss
from vncore.training.optimization import Optimization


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
        if loss is not None and not loss.accepts(network):
            raise InputError(f"{type(loss).__name__} cannot train {type(network).__name__}: choose another model.loss")
        if loss is not None:
            loss.prepare(network)
        self.network: Any = network
        self.loss, self.optimization, self.wants_compile = loss, optimization, compile
        self.run_config: dict[str, Any] = {}
        self.loss_terms: Any = loss

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.loss_terms(self.network, batch)

    def on_fit_start(self) -> None:
        self.loss_terms = fused(self.loss, self.device, self.wants_compile)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        terms = self(batch)
        total = torch.stack(list(terms.values())).sum()
        # One process's NaN must stop the others too.
        if not self.trainer.strategy.reduce_boolean_decision(bool(total.isfinite())):
            raise InputError(
                f"the loss is not finite at step {self.global_step}; earlier checkpoints are kept. "
                "Lower model.optimization.learning_rate"
            )
        if (self.global_step + 1) % self.trainer.log_every_n_steps == 0:  # type: ignore[attr-defined]
            self.log("train/loss", total, prog_bar=True)
            self.log_dict({f"train/{name}": value for name, value in terms.items()})
        return total

    def on_validation_epoch_start(self) -> None:
        self.loss_and_count = torch.zeros(2, dtype=torch.float64, device=self.device)

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        # Every process is given every batch, and takes its share.
        if self.loss is not None and batch_idx % self.trainer.world_size == self.global_rank:
            sparse = self.trainer.datamodule.at_training_size(batch)  # type: ignore[attr-defined]
            self.loss_and_count[0] += sum(self.loss(self.network, sparse).values()) * len(batch["points"])
            self.loss_and_count[1] += len(batch["points"])

    def on_validation_epoch_end(self) -> None:
        if self.loss is not None:
            total, count = self.trainer.strategy.reduce(self.loss_and_count, reduce_op="sum")
            self.log("val/loss", (total / count).float(), sync_dist=True, reduce_fx="max")

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        """The callbacks score the batch."""

    def configure_optimizers(self) -> Any:
        trainable = [parameter for parameter in self.parameters() if parameter.requires_grad]
        if self.loss is None or not trainable:
            raise InputError(f"nothing to train: {type(self.network).__name__} needs weights and a model.loss")
        optimizer = self.optimization.optimizer(trainable)
        total_steps = self.trainer.estimated_stepping_batches
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: self.optimization.rate_factor(step, total_steps)
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        # Lightning refuses to clip for a fused optimizer under mixed precision, though only float16 scales gradients.
        if gradient_clip_val and self.trainer.precision == "bf16-mixed" and gradient_clip_algorithm != "value":
            torch.nn.utils.clip_grad_norm_(self.parameters(), gradient_clip_val)
        else:
            super().configure_gradient_clipping(optimizer, gradient_clip_val, gradient_clip_algorithm)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        fitting = self.trainer.state.fn == "fit"
        named = [name for name, part in frozen_parts(self).items() if part.loaded and not (fitting and part.thawed)]
        checkpoint["state_dict"] = keep_parts(self, checkpoint["state_dict"], named)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        model = {**self.run_config.get("model", {}), "network": self.network.spec()}
        config = {**self.run_config, "model": model}
        checkpoint[checkpoints.KEY] = {"format": checkpoints.FORMAT, "program": self.program, "config": config}
