"""RIST's LightningModule."""

from torch import Tensor

from vncore.batches import Batch
from vncore.protocols import Matcher, select_shapes
from vncore.training.module import Learner


class RistModule(Learner):
    program = "rist"
    packages = ("choir.networks", "rist.networks", "rist.losses")
    protocols = (Matcher,)

    def predict_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        """Each shape's matches on the next shape of its batch."""
        code, sources = self.network.encode(batch["points"]), batch["partners"][:, 0]
        match = self.network.correspond(select_shapes(code, sources), code)
        return {"source": batch["index"][sources], "indices": match.indices, "confidence": match.confidence}
