import numpy as np

import rist
from rist.networks.baselines import NearestNeighbor
from rist.transfer.covering import covering
from tests.tiny_data import tiny_shape


def test_the_shape_with_every_part_comes_first_and_then_another_kind():
    plain, armed, other = (np.resize(values, (128, 1)).astype(np.float32) for values in ([0, 1], [0, 1, 2], [3, 4]))
    assert covering([plain, plain, plain, armed, armed, other], 2, []) == [3, 5]
    assert covering([plain, armed, other], 1, [armed]) == [2]


def test_a_matcher_without_features_covers_by_resemblance():
    shapes = [tiny_shape(kind, name, 256).points for kind in ("chair", "airplane") for name in "ab"]
    assert sorted(place // 2 for place in rist.MatchModel(NearestNeighbor()).suggest(shapes, 2)) == [0, 1]
