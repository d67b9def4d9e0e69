"""Choosing the shapes whose labels would carry best to the rest of a collection."""

from collections.abc import Sequence

import numpy as np
import torch

from rist.transfer.encoded import EncodedShape
from rist.transfer.resemblance import resemblance
from vncore.errors import InputError
from vncore.inference.runner import as_array
from vncore.neighbors import farthest_rows, spread_rows
from vncore.ops.search import squared_distances

_EXAMPLE_POINTS, _TARGET_POINTS = 128, 64
_CANDIDATES = 300
"""A larger collection is covered by choosing among this many of its shapes, so the cost grows in line with it."""
_BLOCK = 128
"""How many shapes are compared with an example at once."""


def digest(shape: EncodedShape) -> np.ndarray:
    """`(n, D)`: the features of points that are spread over the shape. For a matcher with none, the sketch `(D,)`."""
    if "features" not in shape.code:
        return shape.sketch
    rows = farthest_rows(torch.from_numpy(shape.prepared.points)[None], _EXAMPLE_POINTS)[0]
    return as_array(shape.code["features"][0])[rows.numpy()]


def _worth(examples: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """`(M, N)`: how near each example comes to all points of each target. A chair with arms covers one without."""
    if examples.ndim == 2:
        return resemblance(examples, targets)
    blocks = [block.flatten(0, 1)[None] for block in torch.from_numpy(targets[:, :_TARGET_POINTS]).split(_BLOCK)]
    costs = [
        torch.cat([squared_distances(example[None], block)[0].amin(0) for block in blocks])
        .view(len(targets), -1)
        .mean(1)
        for example in torch.from_numpy(examples)
    ]
    return -torch.stack(costs).numpy()


def covering(collection: Sequence[np.ndarray], count: int, covered: Sequence[np.ndarray]) -> list[int]:
    """`count` places in a `collection` of digests, by the greedy solution of facility location.

    Each is the one that most raises the worth, to the whole collection, of the best chosen or `covered` shape.
    """
    if not 0 < count <= len(collection):
        raise InputError(f"cannot suggest {count} of {len(collection)} unlabelled shapes")
    digests = np.stack(collection)
    candidates = spread_rows(len(digests), max(_CANDIDATES, count), torch.device("cpu")).numpy()
    table = _worth(digests[candidates], digests)
    best = _worth(np.stack(covered), digests).max(0) if covered else table.min(0)
    chosen: list[int] = []
    for _ in range(count):
        gains = np.maximum(table - best, 0).sum(1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        best = np.maximum(best, table[chosen[-1]])
    return candidates[chosen].tolist()
