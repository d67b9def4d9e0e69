"""Whether the fast path trains as the literal formulation does in float32, on the same batches.

From random weights, a change of one part in a million sends a short run elsewhere, whichever code runs it.
So the fast path first trains alone, past that phase, and the two runs fork from its weights.
"""

import functools

import torch
from torch import Tensor
from vncore.callbacks.transfer import TransferScorer

from benchmarks.shapes import airplanes, as_batch, test_category
from benchmarks.training import Stepper
from rist.losses import ReconstructionLoss
from rist.networks.equivariant import Rist
from rist.networks.parts import Encoder, GlobalVectors, Transform
from tests.literal import rist as literal

LOSS_MARGIN = 0.05
IOU_MARGIN = 2.0
_POINTS, _SHAPES, _RATE = 128, 64, 1e-3


def _scores(device: torch.device, steps: int, batch_norm: bool) -> dict[str, list[float]]:
    """For each run: the first loss after the fork, the mean loss of each half, and IoU at the fork and at the end."""
    torch.manual_seed(0)
    encoder = Encoder([16, 16], 8, weighted_neighbors=True, batch_norm=batch_norm, moments=True)
    network = Rist(32, 16, 128, encoder, GlobalVectors(frames=4), Transform(layer_norm=True), "skip")
    loss = ReconstructionLoss(mse=300, emd=2, cross_chamfer=100, squared_chamfer=True)
    shapes, category = airplanes(_SHAPES, _POINTS, device), test_category(16, _POINTS, device)

    def train(stepper: Stepper, rates: Tensor, seed: int) -> Tensor:
        generator, losses = torch.Generator().manual_seed(seed), []
        for rate in rates.tolist():
            rows = torch.randperm(_SHAPES, generator=generator)[:8]
            stepper.optimizer.param_groups[0]["lr"] = rate
            losses.append(stepper(as_batch({name: values[rows] for name, values in shapes.items()}, 2)))
        return torch.stack(losses)

    @torch.no_grad()
    def iou(stepper: Stepper) -> float:
        score = TransferScorer().score(stepper.network.eval(), category)["iou"]
        stepper.network.train()
        return float(score)

    torch.compiler.reset()
    start = Stepper(network, loss, device, True, _RATE)
    train(start, torch.linspace(2 * _RATE, _RATE, 2 * steps), seed=0)
    at_fork, scores = iou(start), {}
    for name, terms in ("fast", loss), ("literal, float32", functools.partial(literal.loss_terms, loss)):
        stepper = Stepper(start.network, terms, device, terms is loss, _RATE)
        losses = train(stepper, torch.linspace(_RATE / 2, 0, steps), seed=1)
        scores[name] = [float(losses[0]), *(float(half.mean()) for half in losses.chunk(2)), at_fork, iou(stepper)]
    return scores


def follow(device: torch.device, steps: int) -> tuple[list[str], bool]:
    """A Markdown table, and whether the runs stayed within the margins."""
    columns = "first loss | mean loss, first half | second half | IoU at the fork | IoU at the end"
    lines, follows = (
        [f"| small RIST, {steps} steps after {2 * steps} shared | {columns} |", "|---|" + "---:|" * 5],
        True,
    )
    for batch_norm in False, True:
        scores = _scores(device, steps, batch_norm)
        for name, values in scores.items():
            cells = " | ".join(f"{value:.2f}" for value in values)
            lines.append(f"| {'with' if batch_norm else 'no'} batch norm: {name} | {cells} |")
        fast, slow = map(torch.tensor, scores.values())
        follows &= bool((fast / slow - 1)[:3].abs().max() <= LOSS_MARGIN and (fast - slow)[-1].abs() <= IOU_MARGIN)
    verdict = "follows" if follows else "DOES NOT follow"
    margins = f"{LOSS_MARGIN:.0%} in loss and {IOU_MARGIN:g} points of IoU"
    return [*lines, "", f"The fast path {verdict} the literal run to within {margins}."], follows
