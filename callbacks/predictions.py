"""`predictions.npz`."""

from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer

from vncore.errors import InputError
from vncore.io.atomic import writing_atomically
from vncore.training.scoring import shape_data

from .destinations import run_folder


class PredictionWriter(Callback):
    """Writes each test shape's id and given rotation, and the module's predictions."""

    def on_predict_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if (data := shape_data(trainer)) is None:
            raise InputError(
                "PredictionWriter needs the shapes' ids: with your own loaders, use what `predict` returns"
            )
        self.ids = np.array(data.splits["test"].ids)
        self.outputs: list[dict[str, torch.Tensor]] = []

    def on_predict_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, *_: Any) -> None:  # type: ignore[override]
        if outputs:
            given = {"index": batch["index"], "given_rotation": batch["rotation"]}
            self.outputs.append({name: values.cpu() for name, values in (given | outputs).items()})
        elif trainer.is_global_zero:
            print(f"Left out {self.ids[int(batch['index'][0])]}: its category has no other test shape to match it with")

    def on_predict_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not self.outputs:
            raise InputError("no predictions: a match needs two test shapes of one category")
        if not trainer.is_global_zero:
            return
        arrays: dict[str, Any] = {
            name: torch.cat([out[name] for out in self.outputs]).numpy() for name in self.outputs[0]
        }
        arrays["id"] = self.ids[arrays.pop("index")]
        if "source" in arrays:
            arrays["source"] = self.ids[arrays["source"]]
        with writing_atomically(path := run_folder(trainer) / "predictions.npz") as scratch:
            np.savez_compressed(scratch, **arrays)
        print(f"Predictions: {path}")
