"""RIST's LightningModule."""

from torch import Tensor

from vncore.batches import Batch
from vncore.protocols import Matcher, select_shapes
from vncore.training.module import Learner


class RistModule(Learner):
    program = "rist"
    packages = ("choir.networks", "choir.losses", "rist.networks", "rist.losses")
    protocols = (Matcher,)

    def predict_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        """Each shape's matches on the next shape of its batch. A shape that is alone in its category has none."""
        if len(batch["points"]) < 2:
            return {}
        code, sources = self.network.encode(batch["points"]), batch["partners"][:, 0]
        match = self.network.correspond(select_shapes(code, sources), code)
        sources = batch["index"][sources] if "index" in batch else sources
        return {"source": sources, "indices": match.indices, "confidence": match.confidence}
