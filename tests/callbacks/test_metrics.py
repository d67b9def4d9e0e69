import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from callbacks.metrics import (
    Consistency,
    KeypointPCK,
    PartIoU,
    Stability,
    dual_alignment,
    keypoint_errors,
    part_iou,
    rotation_spread,
    wrong_edges,
)
from callbacks.orientation import turns_about_up
from callbacks.transfer import ordered_pairs

seeded = settings(derandomize=True, max_examples=25, deadline=None)


def about(axis, *degrees):
    return torch.from_numpy(Rotation.from_euler(axis, np.array(degrees)[:, None], degrees=True).as_matrix())


def test_iou_worked_on_paper():
    strict, lenient = part_iou(torch.tensor([[0, 0, 1, 1, 2]]), torch.tensor([[0, 1, 1, 1, -1]]), 4)
    assert strict.item() == pytest.approx((1 / 2 + 2 / 3) / 2)
    assert lenient.item() == pytest.approx((1 / 2 + 2 / 3 + 2) / 4)


@seeded
@given(st.integers(0, 1000), st.integers(1, 6), st.integers(1, 5))
def test_iou_in_batches_equals_a_loop_over_sets(seed, parts, batch):
    predicted, truth = torch.randint(parts, (2, 7, 9), generator=torch.Generator().manual_seed(seed))
    metric = PartIoU(parts)
    for pair in zip(predicted.split(batch), truth.split(batch), strict=True):
        metric.update(*pair)
    expected = [
        np.mean([((p == k) & (t == k)).sum() / ((p == k) | (t == k)).sum() for k in {*p.tolist(), *t.tolist()}])
        for p, t in zip(predicted, truth, strict=True)
    ]
    assert metric.compute()["iou"].item() == pytest.approx(100 * np.mean(expected))


def test_pck_pools_shared_ids_and_divides_by_the_diagonal():
    points = torch.tensor([[[0.0, 0, 0], [3, 4, 0], [0.2, 0, 0], [0.9, 0, 0]]])
    metric = KeypointPCK()
    metric.update(keypoint_errors(torch.tensor([[1, 2, 3, -1, 1]]), torch.tensor([[1, 0, 0, 0, -1]]), points))
    scores = metric.compute()
    assert scores["count"] == 3
    assert [scores[f"pck@{t}"].item() for t in ("0.00", "0.03", "0.05", "0.20")] == pytest.approx(
        [100 / 3, 100 / 3, 200 / 3, 100]
    )
    assert 100 / 3 < scores["pck_auc"] < 100


def test_dual_alignment_worked_on_paper():
    def on_a_line(*shapes):
        return torch.tensor([shapes])[..., None] * torch.tensor([1.0, 0, 0])

    # The last id is missing from the second shape, so it does not count on the first.
    annotated = on_a_line([0, 10, 20, 1], [0, 10, 20, torch.nan])
    # Nearest ids: 0, 1, 1, 2 and 0, 1, 2, 2. Nearest detections: 0, 1, 3 and 0, 1, 2.
    detected = on_a_line([1, 9, 12, 22], [1, 9, 19, 22])
    assert dual_alignment(detected, annotated).item() == pytest.approx((3 / 4 + 2 / 3) / 2)
    assert dual_alignment(detected, annotated * torch.nan).isnan().all()


def test_wrong_edges_ignore_the_order_of_neighbours():
    assert wrong_edges(torch.tensor([[[0, 1, 2], [3, 4, 5]]]), torch.tensor([[[2, 0, 1], [0, 4, 1]]])).tolist() == [2]


@seeded
@given(st.integers(0, 1000), st.integers(2, 20), st.floats(1e-5, 1))
def test_spread_agrees_with_scipys_mean(seed, count, scale):
    random = np.random.default_rng(seed)
    rotations = Rotation.from_rotvec(scale * random.normal(size=(count, 3))) * Rotation.random(random_state=random)
    expected = np.degrees(np.sqrt(np.mean((rotations * rotations.mean().inv()).magnitude() ** 2)))
    assert rotation_spread(torch.from_numpy(rotations.as_matrix())).item() == pytest.approx(expected, rel=1e-5)


def test_stability_worked_on_paper():
    metric = Stability(turns_about_up(1))
    metric.update(torch.stack([about("x", -10, 10), about("z", 5, 5.002)]))
    assert metric.compute()["stability"].item() == pytest.approx((10 + 0.001) / 2)


def test_one_flip_dominates_consistency_unless_it_is_a_symmetry():
    rotations = about("x", 40) @ about("y", *[0] * 8, 180)
    metric = Consistency(10, turns_about_up(2))
    metric.update(torch.arange(4), rotations[:4])
    metric.update(torch.arange(4, 9), rotations[4:])
    scores = {name: value.item() for name, value in metric.compute().items()}
    expected = {
        "consistency": 60,
        "consistency_symmetric": 0,
        "consistency_median": 0,
        "within_10": 800 / 9,
        "flips": 1,
    }
    assert scores == pytest.approx(expected, abs=1e-4)


@seeded
@given(st.integers(0, 12), st.none() | st.integers(1, 200))
def test_pairs_are_distinct_ordered_and_complete(count, limit):
    pairs = [tuple(pair) for pair in ordered_pairs(count, limit).tolist()]
    assert len(set(pairs)) == len(pairs) == min(limit or 200, count * (count - 1))
    assert all(source != target for source, target in pairs)
