"""`vncore.ops.activation.blocks` as loops."""

from torch import Tensor

from vncore.ops.activation import formulas
from vncore.ops.activation.edges import Edges, ProjectedEdges, SingleEdges, empty_sums
from vncore.ops.loops.language import Array, Value, Variable
from vncore.ops.loops.tiles import Tiling
from vncore.ops.loops.visits import HALVES, Visit, over_visits, sum_of_products, summed_over_points


@over_visits
def _length_sums(visit: Visit, totals: Array) -> None:
    sums = visit.zeros(2)
    for edge in visit.edges():
        for total, term in zip(sums, formulas.length_terms(edge.vector), strict=True):
            total.add(term * edge.share)
    visit.count_in(totals, sums)


def length_sums(edges: Edges) -> Tensor:
    return summed_over_points(_length_sums, 2, edges)


def _means(visit: Visit, affine: list[Value] | None) -> list[list[Variable]]:
    """A, and with a batch norm B."""
    sums = [visit.zeros(3) for _ in range(1 if affine is None else 2)]
    for edge in visit.edges():
        for totals, planes in zip(sums, formulas.bent(edge.vector, edge.direction, affine), strict=True):
            for total, plane in zip(totals, planes, strict=True):
                total.add(plane * edge.share)
    return sums


@over_visits
def _edge_sums(visit: Visit, affine: Array | None, *sums: Array) -> None:
    for values, planes in zip(sums, _means(visit, visit.of_channels(affine, 2)), strict=True):
        visit.store(values, planes)


def edge_sums(edges: Edges, affine: Tensor | None) -> list[Tensor]:
    sums = empty_sums(edges, affine)
    _edge_sums(edges, affine, *sums)
    return sums


@over_visits
def _outputs(visit: Visit, affine: Array | None, outputs: Array) -> None:
    (edge,) = visit.edges()
    visit.store(outputs, formulas.output(edge.vector, edge.direction, visit.of_channels(affine, 2)))


def outputs(edges: SingleEdges, affine: Tensor | None) -> Tensor:
    (result,) = empty_sums(edges, None)
    _outputs(edges, affine, result)
    return result


@over_visits
def _affine_gradients(visit: Visit, upstream: Array, affine: Array, totals: Array) -> None:
    outer = visit.of_point(upstream)
    visit.count_in(totals, [formulas.dot(outer, planes) for planes in _means(visit, visit.of_channels(affine, 2))])


def affine_gradients(edges: Edges, upstream: Tensor, affine: Tensor) -> Tensor:
    return summed_over_points(_affine_gradients, 2, edges, upstream, affine).float()


@over_visits
def _weight_gradients(visit: Visit, upstream: Array, coefficients: Array | None, totals: Array) -> None:
    outer, numbers = visit.of_point(upstream), visit.of_channels(coefficients, 4)
    sums = visit.zeros(2 * visit.inputs)
    for edge in visit.edges():
        halves = formulas.gradients(edge.vector, edge.direction, outer, edge.share, numbers)
        factors = [(half, given) for half in halves for given in zip(*edge.origin, strict=True)]
        for total, (half, given) in zip(sums, factors, strict=True):
            total.set(sum_of_products(half, given, total))
    visit.count_in(totals, sums)


@over_visits
def _product_gradients(
    visit: Visit, upstream: Array, coefficients: Array | None, of_centers: Array, of_others: Array | None
) -> None:
    outer, numbers = visit.of_point(upstream), visit.of_channels(coefficients, 4)
    sums, of_others = visit.zeros(len(HALVES)), of_others and visit.unrolled(of_others)
    for edge in visit.edges():
        halves = formulas.gradients(edge.vector, edge.direction, outer, edge.share, numbers)
        for total, (axis, half) in zip(sums, HALVES, strict=True):
            total.add(halves[half][axis])
            if of_others is not None:
                of_others[visit.at_neighbor(of_others, edge.origin, axis, half)] += halves[half][axis]
    for total, (axis, half) in zip(sums, HALVES, strict=True):
        of_centers[visit.at(of_centers, axis, half)] = total


def gradients(edges: Edges, upstream: Tensor, coefficients: Tensor | None, of_inputs: bool) -> list[Tensor]:
    if isinstance(edges, ProjectedEdges):
        sums = summed_over_points(_weight_gradients, 2 * edges.inputs.shape[-1], edges, upstream, coefficients)
        return [upstream.new_empty(0), sums.float().unflatten(0, (2, -1)).mT.flatten(0, 1)]
    of_centers = edges.centers.new_empty(edges.centers.shape)
    if isinstance(edges, SingleEdges):
        _product_gradients(edges, upstream, coefficients, of_centers, None)
        return [of_centers]
    tiling = Tiling(edges.sizes.channels)
    of_others = tiling.zeros(edges.sizes.points, len(HALVES))
    # A whole cloud to a task, so that no two threads add to one neighbour.
    _product_gradients(edges, upstream, coefficients, of_centers, of_others, span_size=edges.indices.shape[1])
    return [of_centers, tiling.unpacked(of_others).view(of_centers.shape)]
