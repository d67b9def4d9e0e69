"""Several examples, with the default model, on generated shapes."""

import numpy as np
import pytest
import torch

import rist
from rist.transfer import classifier
from rist.transfer.classifier import PartClassifier
from rist.transfer.dense import Match
from rist.transfer.examples import VOTERS
from rist.transfer.keypoints import Proposal, settle
from rist.transfer.voting import vote
from tests.tiny_data import tiny_shape
from tests.user_shapes import TURN
from vncore.inference.prepare import prepare
from vncore.io import Shape
from vncore.protocols import Correspondence

COUNT = 1024


@pytest.fixture(scope="module")
def model():
    return rist.load()


@pytest.fixture(scope="module")
def kinds(model):
    """Four encoded shapes of each kind, with names for labels."""
    shapes = {kind: [tiny_shape(kind, str(number), COUNT) for number in range(4)] for kind in ("chair", "airplane")}
    return {
        kind: [(model.encode(shape.points @ TURN), np.char.add(kind, shape.parts.astype(str))) for shape in own]
        for kind, own in shapes.items()
    }


def test_other_kinds_among_the_examples_change_nothing(model, kinds):
    (target, truth), *chairs = kinds["chair"]
    alone, mixed = (model.examples(*zip(*own, strict=True)) for own in (chairs, kinds["airplane"] * 2 + chairs))
    expected, result = alone.transfer(target), mixed.transfer(target)
    assert np.mean(result.labels == expected.labels) > 0.995 and np.mean(result.labels == truth) > 0.85
    assert result.fits and set(result.parts.values()) <= {"source 8", "source 9", "source 10"}
    assert len(result.followed) == VOTERS and sum(result.followed.values()) == pytest.approx(1)
    right = result.labels == truth
    assert result.confidence[right].mean() > result.confidence[~right].mean() + 0.1


def test_a_target_that_no_example_fits_is_flagged(model, kinds):
    result = model.examples(*zip(*kinds["airplane"], strict=True)).transfer(kinds["chair"][0][0])
    assert not result.fits and result.confidence.max() < 0.5 and result.shape_confidence < 0.5


def test_labels_of_one_kind_must_meet(model, kinds):
    shapes, labels = zip(*kinds["chair"], strict=True)
    with pytest.raises(rist.InputError, match="none in common"):
        model.examples(shapes, [*labels[:3], np.zeros(COUNT, int)])
    with pytest.raises(rist.InputError, match="spell them alike"):
        model.examples(shapes, [*labels[:3], np.char.upper(labels[3])])


def test_keypoints_come_by_name_from_the_examples_of_the_targets_kind(model, kinds):
    def top(shape):
        return (shape.prepared.shape.points @ TURN.T)[:, 1].argmax()

    target, *chairs = (shape for shape, _ in kinds["chair"])
    keypoints = [{"top": top(shape)} for shape in chairs] + [{"fin": 0}]
    result = model.examples([*chairs, kinds["airplane"][0][0]], keypoints=keypoints).transfer(target)
    heights = (target.prepared.shape.points @ TURN.T)[:, 1]
    assert result.keypoint_names == ["top"] and result.labels is None and result.confidence.shape == (COUNT,)
    assert heights[result.keypoints.indices[0]] > np.quantile(heights, 0.9)


def test_each_part_follows_the_example_that_fits_there():
    def correspondence(costs):
        return Correspondence(torch.arange(4)[None], torch.ones(1, 4), costs=torch.tensor([costs]))

    matches = [correspondence([0, 0, 0.3, 0.3]), correspondence([0.3, 0.3, 0, 0])]
    result, weights = vote(matches, [np.array(list("aabb")), np.array(list("ccdd"))])
    assert "".join(result.labels) == "aadd" and weights.argmax(1).tolist() == [0, 0, 1, 1]


def test_a_part_that_some_examples_lack_must_win_clearly():
    def labels_from(*examples):
        same = Correspondence(torch.arange(12)[None], torch.ones(1, 12))
        return "".join(vote([same] * len(examples), [np.array(list(labels)) for labels in examples])[0].labels)

    armed, elsewhere = "aaaassssssss", "ssssssssaaaa"
    assert labels_from(armed, "asssssaaasss", "asssssssssaa", "s" * 12) == "a" + "s" * 11
    assert labels_from(armed, "assssaaassss", "assssssssaaa", "s" * 12, "s" * 12) == "s" * 12
    assert labels_from(armed, "assssaaassss", "assssssssaaa", "ssssaaaassss", elsewhere)[0] == "a"


def test_the_classifier_learns_which_feature_matters_whatever_the_order():
    features = torch.randn(3000, 20, generator=torch.Generator().manual_seed(0)) * torch.tensor([0.3] + [0.6] * 19)
    labels = (features[:, 0] > 0).long()
    seen, unseen = features.split(2000)
    with torch.inference_mode():
        shares = PartClassifier(seen.clone(), labels[:2000].clone(), 2)(unseen)
    by_nearest = labels[torch.cdist(unseen, seen).argmin(1)]
    assert (shares.argmax(1) == labels[2000:]).float().mean() > 0.9 > (by_nearest == labels[2000:]).float().mean()
    torch.testing.assert_close(
        PartClassifier(seen.flip(0), labels[:2000].flip(0), 2)(unseen), shares, atol=0.01, rtol=0
    )


def test_one_classifier_serves_all_targets_of_a_kind_and_sees_no_other_kind(model, kinds, monkeypatch):
    fits = []
    monkeypatch.setattr(classifier, "PartClassifier", lambda *args: fits.append(args) or PartClassifier(*args))
    examples = model.examples(*zip(*kinds["airplane"], *kinds["chair"], strict=True))
    for name in "ab":
        target = tiny_shape("chair", name, COUNT)
        labels = examples.transfer(target.points).labels
        assert np.mean(labels == np.char.add("chair", target.parts.astype(str))) > 0.85
    assert [len(features) for features, _, _ in fits] == [4 * COUNT]


def test_keypoints_that_agree_outvote_one_that_does_not():
    target = prepare(Shape(tiny_shape("airplane", "a", COUNT).points.astype(float), name="target"))
    left, right = target.shape.points[:, 2].argmin(), target.shape.points[:, 2].argmax()

    def proposal(row, name="tip"):
        return Proposal([name], Match(np.array([row]), np.ones(1), target.shape.points[[row]]), np.zeros(1))

    names, match, followed = settle([proposal(right), proposal(left), proposal(left), proposal(right, "own")], target)
    assert names == ["tip", "own"] and match.indices.tolist() == [left, right] and followed.tolist() == [1, 3]
    np.testing.assert_allclose(match.confidence, [2 / 3, 1])


def test_features_ignore_pose_and_order_and_carry_parts_between_shapes(model):
    first, second = tiny_shape("chair", "a", COUNT), tiny_shape("chair", "b", COUNT)
    features = model.features(first.points)
    moved = model.features(np.vstack([first.points[::-1] @ TURN * 50 + 1e4, [np.nan] * 3]))
    np.testing.assert_allclose(moved[-2::-1], features, atol=2e-3)
    assert np.isnan(moved[-1]).all()
    nearest = torch.cdist(model.features(torch.tensor(second.points @ TURN)), torch.tensor(features)).argmin(1)
    assert np.mean((first.parts[nearest] == second.parts)[np.isin(second.parts, first.parts)]) > 0.8


def test_the_default_float_type_changes_nothing(model):
    source, target = (tiny_shape("chair", name, 300) for name in "ab")
    expected = model.transfer_labels(source.points, source.parts, target.points)
    torch.set_default_dtype(torch.float64)
    try:
        for own in (model, rist.load()):
            assert np.mean(own.transfer_labels(source.points, source.parts, target.points) == expected) > 0.99
            assert own.match(source.points, target.points).points.dtype == np.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_doubt_of_the_target_s_pose_counts_by_the_labels_that_are_at_stake(model, kinds):
    (target, _), *chairs = kinds["chair"]
    examples, upright = model.examples(*zip(*chairs, strict=True)), target.code["rotation"]

    def confidence(chance, rival):
        poses = torch.stack([upright, *[torch.tensor(rival, dtype=torch.float32).diag() @ upright] * 2], dim=1)
        code = {"rotations": poses, "pose_confidence": torch.tensor([chance])}
        return examples.transfer(target._replace(code=target.code | code)).confidence.mean()

    mirror, upside_down = (1, 1, -1), (1, -1, -1)
    sure = confidence(1.0, upside_down)
    assert confidence(0.6, mirror) == pytest.approx(sure, rel=0.01)
    assert 0.5 * sure <= confidence(0.01, upside_down) < confidence(0.6, upside_down) < 0.9 * sure


def test_a_cut_shape_fits_examples_of_its_own_kind_only(model, kinds):
    points = tiny_shape("chair", "9", 2 * COUNT).points
    cut = model.encode(points[np.argsort(points @ [1, 0.3, 1])[: 3 * COUNT // 2]])
    assert cut.code["is_fragment"]
    fits = {kind: model.examples(*zip(*own, strict=True)).transfer(cut).fits for kind, own in kinds.items()}
    assert fits == {"chair": True, "airplane": False}
