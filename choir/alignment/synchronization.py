"""Choosing a cube rotation for every anchor at once, so that the regression explains the choice best.

Changing one shape at a time gets stuck with whole families flipped, such as the laptops with thin bases. So the choice
is first relaxed, to a problem with no such traps, and then rounded and improved by turning whole families.
"""

import torch
import torch.nn.functional as F
from scipy.cluster.hierarchy import linkage
from torch import Tensor

from choir.alignment.regression import CODES, RIDGE, precision, rotation_scores
from choir.alignment.sketches import CUBE
from vncore.neighbors import spread_rows

_PRODUCTS = torch.einsum("axy,byz,cxz->abc", CUBE, CUBE, CUBE).argmax(-1)
"""`CUBE[a] @ CUBE[b]` is `CUBE[_PRODUCTS[a, b]]`."""
_RELAXED_RIDGES = (RIDGE, 10 * RIDGE)
"""The smoother problem is the better guide on sets of unlike families."""
_RANK, _RELAXED_STEPS, _MOMENTUM, _ORTHOGONALIZING_STEPS = 10, 150, 0.8, 4
_INERTIA = 1.0
"""How much of its last value a shape keeps in a step, which stops neighbours from swapping for ever."""
_ROUNDINGS, _SOFTENING_STEPS, _SHARPNESS, _SOFT_STEP = 24, 15, (6.0, 20.0), 0.3
_LEAST_GAIN = 1e-3


def synchronize(likeness: Tensor) -> Tensor:
    """The rows `(M,)` of `CUBE` that align anchors whose likeness is `(M, 24, M)`."""
    count = len(likeness)
    if count == 1:
        return torch.zeros(1, dtype=torch.long)
    couplings = {ridge: _couplings(likeness, ridge) for ridge in _RELAXED_RIDGES}
    starts = [torch.zeros(count, 1, dtype=torch.long), *(_relaxed_choices(values[0]) for values in couplings.values())]
    families = _families(likeness.amax(1))
    results = [_turn_families(couplings[RIDGE], _settle(couplings[RIDGE], start), families) for start in starts]
    return max(results, key=lambda result: result[1])[0]


def _couplings(likeness: Tensor, ridge: float) -> Tensor:
    """`(2, 3 M, 3 M)` C, such that the best stacked codes Y maximise the trace of Y^T C Y."""
    inverse = precision(likeness, ridge)
    others = 1 - torch.eye(len(likeness)).repeat_interleave(3, 0).repeat_interleave(3, 1)
    return -inverse * others / inverse.diagonal(dim1=1, dim2=2).mean(1)[:, None, None]


def _relaxed_choices(coupling: Tensor) -> Tensor:
    """`(M, S)` choices. Each rotation becomes three orthonormal rows of length `_RANK` (Burer and Monteiro)."""
    count = len(coupling) // 3
    rows = previous = torch.randn(count, 3, _RANK, generator=torch.Generator().manual_seed(0))
    for _ in range(_RELAXED_STEPS):
        ahead = rows + _MOMENTUM * (rows - previous)
        previous, rows = rows, (coupling @ ahead.flatten(0, 1)).view_as(rows) + _INERTIA * ahead
        rows = rows / rows.square().sum(2, keepdim=True).mean(1, keepdim=True).sqrt()
        for _ in range(_ORTHOGONALIZING_STEPS):  # Newton and Schulz's
            rows = (3 * rows - rows @ rows.mT @ rows) / 2
    references = rows[spread_rows(count, _ROUNDINGS, rows.device)]
    return torch.einsum("iap,sbp,cba->isc", rows, references, CUBE).argmax(-1)


def _settle(couplings: Tensor, choices: Tensor) -> Tensor:
    """The best `(M,)` of choices `(M, S)`, after each shape has followed the others for a while (mean field)."""

    def scores(shares: Tensor) -> Tensor:
        codes = torch.einsum("isc,kcba->kiasb", shares, CODES)
        return rotation_scores((couplings @ codes.flatten(3).flatten(1, 2)).view(codes.shape).transpose(2, 3))

    shares = F.one_hot(choices, len(CUBE)).float()
    for sharpness in torch.linspace(*_SHARPNESS, _SOFTENING_STEPS):
        shares = shares.lerp((sharpness * scores(shares)).softmax(-1), _SOFT_STEP)
    choices = shares.argmax(-1)
    shares = F.one_hot(choices, len(CUBE)).float()
    return choices[:, (shares * scores(shares)).sum((0, 2)).argmax()]


def _families(likeness: Tensor) -> Tensor:
    """`(2 M - 2, M)` memberships: each shape, and each group of a clustering by likeness `(M, M)` in the best pose."""
    count = len(likeness)
    distances = (1 - likeness[*torch.triu_indices(count, count, 1)]).clamp_min(0).sqrt()
    members = list(torch.eye(count))
    for first, second, *_ in linkage(distances.numpy(), "ward")[:-1]:
        members.append(members[int(first)] + members[int(second)])
    return torch.stack(members)


def _turn_families(couplings: Tensor, choices: Tensor, families: Tensor) -> tuple[Tensor, float]:
    """Turn the family that gains most, until none gains. Returns the choices and their worth."""
    count = len(choices)
    blocks, sparse = couplings.view(2, count, 3, count, 3), families.to_sparse()
    for _ in range(count):
        codes = CODES[:, choices]
        links = torch.einsum("kixa,kiajb,kjyb->ijkxy", codes, blocks, codes).reshape(count, -1)
        across = (1 - families)[:, None] @ (sparse @ links).view(len(families), count, -1)
        scores = rotation_scores(across.view(-1, 2, 3, 3).transpose(0, 1))
        gains, turns = (scores - scores[:, :1]).max(1)
        family = gains.argmax()
        if gains[family] < _LEAST_GAIN:
            break
        choices = torch.where(families[family] > 0, _PRODUCTS[turns[family], choices], choices)
    return choices, float(scores[:count, 0].sum())
