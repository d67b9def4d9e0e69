"""Training steps, as `fit` runs them and in the literal formulation."""

import copy
import functools
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmarks.measure import Row, Setting, saved_bytes, total_bytes
from benchmarks.shapes import airplanes, as_batch
from choir.losses import PairLoss, SegmentationLoss
from choir.networks.equivariant import Choir
from choir.networks.segmenters import PartSegmenter
from rist.losses import ReconstructionLoss
from rist.networks.equivariant import Rist
from rist.networks.parts import Encoder
from tests.literal import choir as literal_choir
from tests.literal import rist as literal_rist
from vncore.batches import Batch
from vncore.cli.configs import find_config, read_config_chain
from vncore.training.acceleration import fused
from vncore.training.optimization import Optimization

Terms = Callable[[Any, Batch], dict[str, Tensor]]


def authors_rist() -> Rist:
    return Rist(channels=256, descriptor_channels=42, hidden=1536, encoder=Encoder(neighbors=30, pyramid=False))


def small_rist() -> Rist:
    """The network of `rist_airplane_cpu`, untrained."""
    return Rist.from_spec(read_config_chain(find_config("rist_airplane_cpu"))[-1]["model"]["network"])


class Stepper:
    """Trains its own copy of a network. The fast path is compiled and uses TF32 on a GPU; the other is float32."""

    def __init__(self, network: nn.Module, terms: Terms, device: torch.device, fast: bool, rate: float) -> None:
        self.network = copy.deepcopy(network).to(device).train()
        self.terms = fused(terms, device) if fast else terms
        self.precision = "high" if fast and device.type == "cuda" else "highest"
        self.optimizer = Optimization(learning_rate=rate).optimizer(self.network.parameters())

    def __call__(self, batch: Batch) -> Tensor:
        before = torch.get_float32_matmul_precision()
        torch.set_float32_matmul_precision(self.precision)
        loss = torch.stack(list(self.terms(self.network, batch).values())).sum()
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        torch.set_float32_matmul_precision(before)
        return loss.detach()


def _step(setting: Setting, network: nn.Module, loss: Terms, literal: Terms, batch: Batch, note: str = "") -> Row:
    def step(terms: Terms, fast: bool) -> Callable[[], Tensor]:
        # At a rate this low every run does the same work.
        return functools.partial(Stepper(network, terms, setting.device, fast, 1e-9), batch)

    torch.compiler.reset()
    ours, baseline = (
        setting.measure(step(loss, True), warm=True),
        setting.measure_literal(step(literal, False)),
    )
    floor = None
    if setting.size != "large":
        # What is kept is written and read. A weight's gradient is written, and AdamW reads four and writes three.
        kept = saved_bytes(lambda: loss(network.to(setting.device), batch))
        floor = 2 * kept + 8 * total_bytes(network.parameters())
    clouds, points, _ = batch["points"].shape
    return Row(f"{clouds} x {points:,} points{note}", ours, baseline, floor)


def rist_step(setting: Setting) -> Row:
    loss = ReconstructionLoss(mse=500, emd=2, cross_chamfer=100, squared_chamfer=True)
    batch = as_batch(airplanes(setting.batch(2, 16), setting.points(), setting.device), 8)
    literal = functools.partial(literal_rist.loss_terms, loss)
    return _step(setting, authors_rist(), loss, literal, batch, ", 8 partners each")


def choir_step(setting: Setting) -> Row:
    batch = as_batch(airplanes(setting.batch(8, 64, large_on_cpu=2), setting.points(1024), setting.device), 1)
    return _step(setting, Choir(), PairLoss(), literal_choir.loss_terms, batch)


def segmenter_step(setting: Setting) -> Row:
    def literal(network: PartSegmenter, batch: Batch) -> dict[str, Tensor]:
        logits = literal_choir.segment(network, batch["points"], batch["category"])
        return {"parts": F.cross_entropy(logits.flatten(0, 1), batch["parts"].flatten())}

    batch = as_batch(airplanes(setting.batch(2, 16), setting.points(), setting.device), 1)
    return _step(setting, PartSegmenter({"airplane": 4}), SegmentationLoss(), literal, batch)
