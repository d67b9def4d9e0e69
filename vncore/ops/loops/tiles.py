"""Channels in tiles of one vector each. The last tile overlaps the one before, so that no lane needs a mask."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from vncore.ops.loops.language import WIDTH, Array, Lanes, Value, steps
from vncore.ops.loops.launch import loop
from vncore.ops.loops.spans import span_count, span_rows


def tile_lanes(tile: Value, channels: Any, width: int) -> Lanes:
    return Lanes((tile * width).minimum(channels - width), width)


@loop
def _copy(task: Value, rows: Array, tiled: Array, width: int, packing: bool) -> None:
    (count, planes, channels), tiles = rows.shape, tiled.shape[0]
    for row in span_rows(task, count):
        for tile in steps(0, tiles):
            for plane in steps(0, planes):
                in_rows, in_tiles = (row, plane, tile_lanes(tile, channels, width)), (tile, row, plane, Lanes(0, width))
                if packing:
                    tiled[in_tiles] = rows[in_rows]
                else:
                    rows[in_rows] = tiled[in_tiles]


class Tiling(NamedTuple):
    channels: int

    @property
    def width(self) -> int:
        return min(WIDTH, 1 << (self.channels.bit_length() - 1))

    @property
    def tiles(self) -> int:
        return -(-self.channels // self.width)

    def zeros(self, rows: int, planes: int) -> Tensor:
        return torch.zeros(self.tiles, rows, planes, self.width, dtype=torch.float32, device="cpu")

    def packed(self, rows: Tensor) -> Tensor:
        """`(R, P, C)` as `(tiles, R, P, width)`."""
        tiled = rows.new_empty(self.tiles, *rows.shape[:2], self.width)
        _copy(span_count(len(rows)), rows, tiled, width=self.width, packing=True)
        return tiled

    def unpacked(self, tiled: Tensor) -> Tensor:
        rows = tiled.new_empty(*tiled.shape[1:3], self.channels)
        _copy(span_count(len(rows)), rows, tiled, width=self.width, packing=False)
        return rows
