"""Two real CPU processes against one."""

import os
from pathlib import Path

import pytest
import torch
from lightning.pytorch import Callback

from tests import tiny_data
from tests.commands import BRIEF, ROOT, TINY_CHOIR, TWO_PROCESSES, best, metrics_of
from tests.sweeps import sweep

ENVIRONMENT = {"PYTHONPATH": str(ROOT)}


class SaveEachRank(Callback):
    def __init__(self, folder: str):
        self.folder, self.rotations = Path(folder), []

    def on_train_batch_start(self, trainer, module, batch, index):
        self.rotations.append(batch["rotation"])

    def on_train_end(self, trainer, module):
        torch.save((module.state_dict(), self.rotations), self.folder / f"rank{trainer.global_rank}.pt")


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    """Seven chairs and two airplanes with parts and keypoints. The second process gets no pair of airplanes."""
    root = tiny_data.write_folder(tmp_path_factory.mktemp("uneven"), ["chair", "airplane"], (2, 7, 7))
    for listing in root.rglob("test.txt"):
        lines = listing.read_text().splitlines()
        listing.write_text("\n".join(line for line in lines if "airplane" not in line or line[-5] in "01"))
    return ["--data.dataset=folder", f"--data.root={root}", "--data.categories=null"]


def assert_same_scores(commands, program, *args):
    one, two = commands.run(program, *args), commands.launch(program, *args)
    assert metrics_of(two) == pytest.approx(metrics_of(one), rel=1e-6, abs=1e-6)
    (table,) = one.glob("*_*s.csv")
    assert (two / table.name).read_text() == table.read_text()
    return metrics_of(one)


def test_transfer_scores_do_not_depend_on_the_process_count(commands, rist_run, uneven):
    metrics = assert_same_scores(commands, "rist", "test", "--ckpt_path", best(rist_run), *uneven)
    assert (metrics["test/pairs/chair"], metrics["test/pairs/airplane"]) == (42, 2)
    assert "test/pck_auc" in metrics


@pytest.mark.parametrize("launcher", sweep(["torchrun", "lightning"], "torchrun"))
def test_ranks_hold_equal_weights_and_orientation_scores_agree(launcher, commands, uneven, tmp_path):
    callback = [f"--trainer.callbacks={__name__}.SaveEachRank", f"--trainer.callbacks.folder={tmp_path}"]
    flags = [
        *uneven,
        *callback,
        "--data.rotate_train=true",
        "--data.val_shapes=7",
        "--data.eval_batch_size=3",
    ]
    if launcher == "torchrun":
        folder = commands.launch("choir", "fit", *TINY_CHOIR, *flags)
    else:
        folder = commands.spawn("choir", "fit", *TINY_CHOIR, *flags, *TWO_PROCESSES, env=os.environ | ENVIRONMENT)
    (first, first_rotations), (second, second_rotations) = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    assert any("running_mean" in name for name in first)
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert not torch.allclose(first_rotations[0], second_rotations[0])
    assert "val/loss" in assert_same_scores(commands, "choir", "validate", "--ckpt_path", best(folder))


@pytest.mark.slow
def test_segmentation_scores_do_not_depend_on_the_process_count(commands, uneven):
    folder = commands.run("choir", "fit", "--config=choir_segmentation", *BRIEF, *uneven)
    assert assert_same_scores(commands, "choir", "test", "--ckpt_path", best(folder))["test/shapes"] == 9
