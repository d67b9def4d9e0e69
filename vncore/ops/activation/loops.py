"""The activation as loops that `torch.compile` builds for a CPU, in which an edge's numbers stay in registers.

Values on edges are `(n, k, C)`: point, neighbour, channel. One loop serves every n and C.
"""

import functools
import os
import shutil
import sys
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from vncore.ops import kernels
from vncore.ops.activation import formulas
from vncore.ops.activation.edges import EPSILON, Edges, ProjectedEdges, SingleEdges, SummedEdges

_LEAST_WORK = 1 << 20
"""Edges times channels. Smaller layers would seldom repay the minute or two that the first build takes."""
_LONE_EDGE = 4
"""How many edges a point without neighbours counts for, since plain torch must rearrange it twice."""
_BLOCK = 1 << 19
_NEVER = 1000
_OPTIONS: dict[str, Any] = {
    # By default, a value that is used several times goes through memory.
    "realize_reads_threshold": _NEVER,
    "realize_acc_reads_threshold": _NEVER,
    "realize_opcount_threshold": _NEVER,
    "assert_indirect_indexing": False,
}


def usable(edges: Edges) -> bool:
    """Whether a training step should use the loops."""
    points, neighbors, channels = edges.sizes
    is_large = points * max(neighbors, _LONE_EDGE) * channels >= _LEAST_WORK
    return is_large and edges[0].is_cpu and edges[0].dtype == torch.float32 and kernels.wanted() and _compiler_works()


@functools.cache
def _compiler_works() -> bool:
    # Asking for Apple's compiler can open a dialog that offers to install it.
    if sys.platform != "linux" or not shutil.which(os.environ.get("CXX", "g++")):
        return False
    try:
        torch.compile(lambda values: values + 1)(torch.zeros(2))
    except Exception:  # each missing piece raises an error of another kind
        return False
    return True


@functools.cache
def _built(function: Callable[..., Any]) -> Any:
    return torch.compile(function, dynamic=True, options=_OPTIONS)


def _spaced(values: Tensor) -> Tensor:
    """The compiler vectorises along any axis whose numbers are consecutive, and only the channels' should be."""
    return torch.stack([values, values], dim=-1)[..., 0]


def _laid_out(edges: Edges, rows: slice = slice(None)) -> Edges:
    """Those points' edges, in one layout for each recipe, since another would need a loop of its own."""
    if isinstance(edges, SingleEdges):
        parts = [edges.centers[rows].contiguous()]
    elif isinstance(edges, SummedEdges):
        parts = [edges.centers[rows], edges.others, _spaced(edges.indices[rows]), _spaced(edges.shares[rows])]
    else:
        parts = [edges.inputs[rows], edges.weight.T.contiguous().T, _spaced(edges.shares[rows])]
    return type(edges)(*(part.detach() for part in parts))


def _products(edges: Edges, axis: int, half: int) -> Tensor:
    if isinstance(edges, ProjectedEdges):
        columns = zip(edges.inputs[:, :, axis].unbind(-1), edges.weight.chunk(2)[half].unbind(-1), strict=True)
        return functools.reduce(torch.add, [inputs[..., None] * weight for inputs, weight in columns])
    centers = edges.centers[:, None, axis].unflatten(-1, (2, -1))[..., half, :]
    if isinstance(edges, SingleEdges):
        return centers.clone()
    return centers + edges.others[:, axis].unflatten(-1, (2, -1))[:, half][edges.indices]


def _on_edges(edges: Edges) -> tuple[list[Tensor], list[Tensor], Tensor | None, Tensor]:
    """The vectors, the directions, the shares and the floor, as the formulas take them."""
    shares = None
    if not isinstance(edges, SingleEdges):
        # A sum of unknown length is made slowly, in cascades.
        torch._dynamo.mark_static(edges.shares, 1)
        shares = edges.shares[..., None]
    vectors, directions = ([_products(edges, axis, half) for axis in range(3)] for half in range(2))
    return vectors, directions, shares, vectors[0].new_full((), EPSILON)


def _length_sums(edges: Edges) -> list[Tensor]:
    vectors, _, shares, floor = _on_edges(edges)
    return [terms.sum(1) for terms in formulas.length_terms(vectors, shares, floor)]


def length_sums(edges: Edges) -> Tensor:
    return torch.stack([terms.sum(0) for terms in _built(_length_sums)(_laid_out(edges))]).double()


def _sums(edges: Edges, affine: Tensor | None) -> list[Tensor]:
    vectors, directions, shares, floor = _on_edges(edges)
    inverse_lengths = formulas.bend_(vectors, directions, floor, affine)
    terms = [vectors if shares is None else [plane * shares for plane in vectors]]
    if inverse_lengths is not None:
        terms.append([plane * inverse_lengths for plane in terms[0]])
    return [torch.stack([plane.sum(1) for plane in planes], dim=1) for planes in terms]


def edge_sums(edges: Edges, affine: Tensor | None) -> list[Tensor]:
    return _built(_sums)(_laid_out(edges), None if affine is None else affine.detach())


def _gradients(edges: Edges, upstream: Tensor, coefficients: Tensor | None) -> Tensor:
    """`(n, k, 3, 2 C)`."""
    vectors, directions, shares, floor = _on_edges(edges)
    formulas.differentiate_(vectors, directions, upstream[:, None].unbind(2), shares, floor, coefficients)
    planes = [plane for pair in zip(vectors, directions, strict=True) for plane in pair]
    return torch.stack(planes, dim=2).unflatten(2, (3, 2)).flatten(3)


def _blocks(edges: Edges) -> list[slice]:
    """All have about one size, since a last block of one point would need a loop of its own."""
    points, neighbors, channels = edges.sizes
    count = max(1, min(points * neighbors * channels // _BLOCK, points // 2))
    return [slice(*ends) for ends in pairwise(block * points // count for block in range(count + 1))]


def gradients(edges: Edges, upstream: Tensor, coefficients: Tensor | None, of_inputs: bool) -> list[Tensor]:
    def of_edges(rows: slice) -> Tensor:
        return _built(_gradients)(_laid_out(edges, rows), upstream[rows].contiguous().detach(), coefficients)

    if isinstance(edges, SingleEdges):
        return [of_edges(slice(None))[:, 0]]
    if isinstance(edges, ProjectedEdges):
        parts = [edges.inputs[rows].flatten(0, 2).T @ of_edges(rows).flatten(0, 2) for rows in _blocks(edges)]
        return [upstream.new_empty(0), torch.stack(parts).sum(0).T]
    of_centers, of_others = edges.centers.new_empty(edges.centers.shape), edges.others.new_zeros(edges.others.shape)
    for rows in _blocks(edges):
        block = of_edges(rows)
        torch.sum(block, 1, out=of_centers[rows])
        of_others.flatten(1).index_add_(0, edges.indices[rows].flatten(), block.flatten(0, 1).flatten(1))
    return [of_centers, of_others]
