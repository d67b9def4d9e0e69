import torch

from vncore.ops.constants import constant


def test_a_constant_is_made_once_for_each_type_and_can_train_after_validation():
    weights = torch.ones(2, requires_grad=True)
    with torch.inference_mode():
        first = constant((2.5, 7.0), weights)
    assert constant((2.5, 7.0), weights) is first
    assert constant((2.5, 7.0), weights.double()).dtype == torch.float64
    (weights * first).sum().backward()
    assert weights.grad.tolist() == [2.5, 7.0]
