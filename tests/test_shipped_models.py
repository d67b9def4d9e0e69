"""The shipped models on generated shapes, which they never saw."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import choir
import rist
from tests.commands import metrics_of
from tests.sweeps import sweep
from tests.tiny_data import tiny_shape
from vncore.cli.configs import find_config
from vncore.store.checkpoints import KEY, read_checkpoint, shipped_models

NAMES = ["airplane", "all", "cap", "car", "chair", "guitar", "laptop", "motorbike", "mug", "table"]
TURN = Rotation.from_rotvec([1, 2, 0.5])
ARM = 3


@pytest.mark.parametrize("name", sweep(NAMES, "all", "airplane"))
def test_each_matcher_holds_the_orienter_of_its_name_and_no_local_path(name):
    points = tiny_shape("chair", "a", 512).points
    own, held = (choir.load(model).orient(points).rotation for model in (name, shipped_models("rist")[name]))
    assert np.array_equal(own, held)
    assert rist.load(name).match(points, points).confidence.max() > 0
    for program in ("rist", "choir"):
        assert read_checkpoint(shipped_models(program)[name])[KEY]["config"]["data"]["root"] is None
        assert find_config(f"models/{program}_{name}").is_file()


@pytest.mark.parametrize("model", [None, "own"])
@pytest.mark.parametrize("category", ["airplane", "chair"])
def test_turned_shapes_come_upright_and_take_their_labels(category, model):
    source, target = tiny_shape(category, "a"), tiny_shape(category, "b")
    turned, name = TURN.apply(target.points), model and category
    assert (Rotation.from_matrix(choir.load(name).orient(turned).rotation) * TURN).magnitude() < np.radians(10)
    labels = rist.load(name).transfer_labels(source.points, source.parts, turned)
    assert (labels == target.parts)[np.isin(target.parts, source.parts)].mean() > 0.8


def test_arms_that_the_source_lacks_get_low_confidence():
    chair = next(shape for shape in (tiny_shape("chair", str(n)) for n in range(20)) if ARM in shape.parts)
    confidence = rist.load().match(chair.points[chair.parts != ARM], chair.points).confidence
    assert confidence[chair.parts == ARM].mean() < confidence[chair.parts != ARM].mean() - 0.2


def test_the_command_and_the_api_score_alike(commands, shapenetpart):
    from benchmarks.accuracy import parse, score

    metrics = metrics_of(commands.run("rist", "test", "--ckpt_path=chair", "--data.root", shapenetpart))
    assert float(score("chair", parse(["--root", str(shapenetpart)]))["IoU"]) == pytest.approx(
        metrics["test/iou"], abs=0.2
    )
