import math

import pytest
import torch

from choir.losses import SegmentationLoss
from vncore.errors import InputError


class PointsAsLogits:
    def segment(self, points, category):
        return points


def loss_of(logits, **labels):
    batch = {"points": logits, "category": torch.zeros(len(logits), dtype=torch.long), **labels}
    return SegmentationLoss()(PointsAsLogits(), batch)["parts"]


def test_it_is_the_mean_cross_entropy_of_the_labelled_points_of_all_clouds():
    chances = torch.tensor([[[0.5, 0.25, 0.25], [0.1, 0.8, 0.1]], [[0.2, 0.2, 0.6], [0.9, 0.05, 0.05]]])
    loss = loss_of(chances.log() + 7, parts=torch.tensor([[0, 2], [2, -1]]))
    assert loss.item() == pytest.approx(-math.log(0.5 * 0.1 * 0.6) / 3, rel=1e-5)


def test_a_batch_with_no_labelled_point_teaches_nothing():
    logits = torch.ones(1, 2, 3, requires_grad=True)
    loss = loss_of(logits, parts=torch.full((1, 2), -1))
    loss.backward()
    assert loss == 0
    assert not logits.grad.any()


def test_missing_labels_are_named():
    with pytest.raises(InputError, match="train_labels"):
        loss_of(torch.ones(1, 2, 3))
