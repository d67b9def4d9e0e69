# mypy: allow-untyped-defs
# Triton reads annotations as argument types, so its functions carry only `tl.constexpr`.
"""Nearest rows without the distance matrix. Distances are sums of squared differences, so TF32 cannot touch them.

A candidate is one int64, the distance's bits and then the row, so that comparing candidates compares distances.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

_NEVER = tl.constexpr((1 << 63) - 1)


@triton.jit
def squared_distances(queries, references, rows, columns, M, N, D):
    """Between `rows` of `(D, M)` and `columns` of `(D, N)`, which broadcast."""
    total = (rows * 0 + columns * 0).to(tl.float32)
    for axis in range(D):
        own = tl.load(queries + axis * M + rows, mask=rows < M, other=0.0)
        other = tl.load(references + axis * N + columns, mask=columns < N, other=0.0)
        total += (own - other) * (own - other)
    return total


@triton.jit
def candidates(distances, columns, N):
    """Without its sign bit NaN is merely far away, so it still leads to a valid row."""
    bits = (distances.to(tl.int32, bitcast=True) & 0x7FFFFFFF).to(tl.int64)
    return tl.where(columns < N, (bits << 32) | columns.to(tl.int64), _NEVER)


@triton.jit
def _search(queries, references, found, M, N, D, K, SLOTS: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    tiles = tl.cdiv(M, ROWS)
    cloud = (tl.program_id(0) // tiles).to(tl.int64)
    rows = tl.program_id(0) % tiles * ROWS + tl.arange(0, ROWS)[:, None]
    queries, references = queries + cloud * D * M, references + cloud * D * N
    slots = tl.arange(0, SLOTS)[None, :]
    # Empty slots hold distinct values above every candidate. Those beyond K hold -1, so they are never the worst.
    best = tl.broadcast_to(tl.where(slots < K, _NEVER - 1 - slots.to(tl.int64), -1), (ROWS, SLOTS))
    for start in range(0, N, COLUMNS):
        columns = start + tl.arange(0, COLUMNS)[None, :]
        tile = candidates(squared_distances(queries, references, rows, columns, M, N, D), columns, N)
        least = tl.min(tile, 1, keep_dims=True)
        if SLOTS == 1:
            best = tl.minimum(best, least)
        else:
            worst = tl.max(best, 1, keep_dims=True)
            while tl.max((least < worst).to(tl.int32)) > 0:
                best = tl.where((best == worst) & (least < worst), least, best)
                tile = tl.where(tile == least, _NEVER, tile)
                least, worst = tl.min(tile, 1, keep_dims=True), tl.max(best, 1, keep_dims=True)
    tl.store(found + (cloud * M + rows) * K + slots, best, mask=(rows < M) & (slots < K))


def nearest_rows(queries: Tensor, references: Tensor, k: int) -> tuple[Tensor, Tensor]:
    (batch, count, width), rows = queries.shape, 16
    found = queries.new_empty(batch, count, k, dtype=torch.long)
    with torch.cuda.device_of(queries):
        _search[(batch * triton.cdiv(count, rows),)](
            queries.mT.contiguous(),
            references.mT.contiguous(),
            found,
            count,
            references.shape[1],
            width,
            k,
            SLOTS=triton.next_power_of_2(k),
            ROWS=rows,
            COLUMNS=128,
        )
    found = found.sort().values if k > 1 else found
    return found & 0xFFFFFFFF, (found >> 32).int().view(torch.float32)
