"""Matching a cloud that lacks a part."""

import pytest
import torch

import rist
from datamodules.sources import load_split
from rist.networks import oriented
from rist.networks.fragments import are_fragments
from rist.networks.oriented import OrientedRist
from rist.networks.outline import box_positions, depths
from tests.tiny_data import tiny_shape
from vncore.clouds import to_unit_spread
from vncore.network import Network
from vncore.protocols import Orientation, Recognition, select_shapes
from vncore.voting import label_shares


class Knowing(Network):
    """Takes each cloud to be a part of an upright object of unit spread at the origin."""

    def __init__(self, kind):
        super().__init__()
        self.kind = kind

    def orient(self, points):
        return Orientation(torch.eye(3).expand(len(points), 1, 3, 3), torch.ones(len(points), 1))

    def recognize(self, points, up=None):
        ones = torch.ones(len(points))
        return Recognition(self.orient(points), ones, [self.kind] * len(points), torch.zeros(len(points), 3), ones)


def matcher(kind):
    network = OrientedRist(Knowing(kind))
    network.encoder = rist.load().matcher.encoder
    return network.eval().requires_grad_(False)


@pytest.fixture(scope="module")
def airplane():
    """A whole one, and another sample of it without the outer part of its right wing."""
    shape = tiny_shape("airplane", "a", 1600)
    points = to_unit_spread(torch.tensor(shape.points, dtype=torch.float32))
    whole, other = points.chunk(2)
    return whole[None], other[other[:, 2].argsort()[:650]][None]


def test_a_gap_is_filled_from_the_other_side_and_nothing_else_is(airplane):
    whole, cut = airplane
    assert are_fragments(whole).tolist() + are_fragments(cut).tolist() == [False, True]
    in_gap, is_left = whole[0, :, 2] > cut[..., 2].max() + 0.3, whole[0, :, 2] < -0.3
    assert in_gap.sum() > 20
    sides, costs = {}, {}
    for kind in "airplane", None:
        network = matcher(kind)
        match = network.correspond(network.encode(cut), network.encode(whole))
        sides[kind], costs[kind] = cut[0, match.indices[0], 2], match.costs[0, in_gap].mean()
        labels = label_shares(match, (cut[..., 2] > 0).long(), 2)[0].argmax(1)
        assert not labels[is_left].any()
        assert labels[in_gap].float().mean() > (0.99 if kind else 0.5)
        # Without the mirror image, only the cost tells of the gap, and at its rim that is small.
        assert match.confidence[0, in_gap].quantile(1 if kind else 0.9) <= 0.6 < match.confidence[0, is_left].median()
    assert (sides["airplane"] + whole[0, :, 2])[in_gap].abs().median() < 0.1
    assert sides[None][in_gap].median() > 0
    # A mirror image fits, so it must not get the target flagged.
    assert costs["airplane"] < 0.2 < costs[None]


def test_a_batch_with_a_fragment_matches_as_its_pairs_do(airplane):
    whole, cut = airplane
    network = matcher("airplane")
    sources = network.encode(torch.cat([whole[:, :650], cut]))
    targets = network.encode(whole.expand(2, -1, -1))
    together = network.correspond(sources, targets)
    for row in range(2):
        alone = network.correspond(*(select_shapes(code, slice(row, row + 1)) for code in (sources, targets)))
        torch.testing.assert_close(together.costs[row], alone.costs[0], atol=1e-4, rtol=0)


@torch.no_grad()
def test_the_default_model_notices_a_cut_and_finds_the_whole_object_s_centre(real_data):
    shapes = load_split("shapenetpart", real_data / "shapenetpart", ["airplane"], "val")
    whole = to_unit_spread(torch.tensor(shapes.points[::50]))
    heights = whole @ torch.randn(len(whole), 3, 1, generator=torch.Generator().manual_seed(0))
    cut, network = whole.take_along_dim(heights.argsort(1)[:, :1536], dim=1), rist.load().matcher
    assert not network.encode(whole)["is_fragment"].any()
    assert network.encode(cut)["is_fragment"].all()
    assert network.orienter.network.recognize(cut).center.norm(dim=1).mean() < cut.mean(1).norm(dim=1).mean() / 2


def test_each_kind_of_feature_gets_its_own_factor(airplane):
    code = matcher("airplane").encode(airplane[1])
    box, behind = box_positions(code["cloud"]), depths(code["cloud"])
    for kind, values in (1, box), (5, behind):
        factors = tuple(float(place == kind) for place in range(6))
        kept = oriented._reweighted(code["features"], factors)[0]
        kept = kept[:, kept.any(0)]
        assert torch.corrcoef(torch.stack([kept.flatten(), values.flatten()]))[0, 1] > 0.9
