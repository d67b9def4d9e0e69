"""CHOIR's LightningModule, for orienters and segmenters."""

from torch import Tensor

from vncore.batches import Batch
from vncore.protocols import Orienter, Segmenter
from vncore.training.module import Learner
from vncore.training.scoring import shape_data


class ChoirModule(Learner):
    program = "choir"
    packages = ("choir.networks", "choir.losses")
    protocols = (Orienter, Segmenter)

    def setup(self, stage: str) -> None:
        if isinstance(self.network, Segmenter) and (data := shape_data(self.trainer)):
            self.network.use_categories(list(data.category_names))

    def predict_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        if isinstance(self.network, Segmenter):
            return {"parts": self.network.segment(batch["points"], batch["category"]).argmax(-1)}
        return self.network.orient(batch["points"])._asdict()
