import datetime

import pytest
import torch
import torch.distributed as dist
import torch.multiprocessing as mp
from torch import nn

from tests.literal.compare import assert_agree, assert_same, cloud, unsettle
from tests.literal.layers import batch_norm
from vncore.edge_conv import VNDGCNN
from vncore.ops.batch_norm import BatchNorm


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
def test_agrees_with_the_literal_formulation(weighted, training):
    weights = cloud(3, 7).softmax(-1) * 7 if weighted else None
    norm = unsettle(BatchNorm(4)).double().train(training)

    def by_channel(norm, values):
        return norm.channels_first(values.flatten(0, 1).T, weights if weights is None else weights.flatten()).T.reshape(
            values.shape
        )

    for fast in [by_channel] if weighted else [by_channel, nn.Module.__call__]:
        assert_agree(fast, lambda m, x: batch_norm(m, x, weights), norm, cloud(3, 7, 4))


def test_one_row_can_be_trained_on():
    assert BatchNorm(4)(torch.randn(1, 4)).isfinite().all()


def state_after_a_step(rank, processes):
    torch.manual_seed(0)
    network = unsettle(nn.Sequential(VNDGCNN([3, 4], 5, 4), BatchNorm(5))).double()
    network(cloud(4, 12, 3, 1).chunk(processes)[rank]).sin().mean().backward()
    return {**{name: value.grad for name, value in network.named_parameters()}, **dict(network.named_buffers())}


def run_process(rank, folder):
    dist.init_process_group("gloo", f"file://{folder}/store", datetime.timedelta(seconds=60), 2, rank)
    torch.save(state_after_a_step(rank, 2), folder / f"{rank}.pt")
    dist.destroy_process_group()


def test_two_processes_train_as_one(tmp_path):
    mp.start_processes(run_process, (tmp_path,), 2, start_method="fork")
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    actual = {name: (first[name] + second[name]) / 2 for name in first}
    # The running variance's correction for the sample's size counts one process's rows.
    expected = state_after_a_step(0, 1)
    assert_same(actual, expected, 1e-2)
    assert_same(*({k: v for k, v in state.items() if "running_var" not in k} for state in (actual, expected)))
