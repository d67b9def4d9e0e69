import numpy as np
import pytest
from scipy.spatial import KDTree

from datamodules.sources import PART_COUNTS, load_split
from datamodules.sources.generated import generate_shape
from datamodules.sources.generated.designs import DESIGNS, KEYPOINT_COUNT
from tests.datamodules.sources.checks import assert_same


def distance(first, second):
    return KDTree(second).query(first)[0].mean()


@pytest.mark.parametrize("category", DESIGNS)
def test_only_the_left_and_right_are_alike(category):
    for points in load_split("generated", None, [category], "val").points[:4]:
        mirrored = distance(points, points * [1, 1, -1])
        assert mirrored < 0.03
        assert min(distance(points, points * flip) for flip in ([-1, 1, 1], [1, -1, 1], [-1, -1, 1])) > 1.3 * mirrored


@pytest.mark.parametrize("category", DESIGNS)
def test_a_semantic_id_marks_the_same_place_on_every_shape(category):
    shapes = [generate_shape(category, str(index)) for index in range(20)]
    assert set(np.concatenate([shape.parts for shape in shapes])) == set(range(PART_COUNTS[category]))
    semantic_ids = {key for shape in shapes for key in shape.keypoints}
    assert max(semantic_ids) < KEYPOINT_COUNT
    for key in semantic_ids:
        marked = [(shape, shape.keypoints[key]) for shape in shapes if key in shape.keypoints]
        assert len({(shape.parts[row], np.sign(shape.points[row, 2])) for shape, row in marked}) == 1
        assert all(KDTree(shape.points).query(shape.points[row], k=2)[0][1] < 0.2 for shape, row in marked[:3])


def test_airplanes_face_x_with_the_fin_up():
    shapes = load_split("generated", None, ["airplane"], "test")
    for points, parts in zip(shapes.points, shapes.parts, strict=True):
        assert parts[points[:, 0].argmax()] == 0 and parts[points[:, 1].argmax()] == 2


def test_shapes_are_repeatable_and_all_different():
    val, test = (load_split("generated", None, ["car"], split) for split in ("val", "test"))
    assert_same(val, load_split("generated", None, ["car"], "val"))
    boxes = np.ptp(np.concatenate([val.points, test.points]), axis=1)
    assert len(np.unique(boxes, axis=0)) == 16 + 24
