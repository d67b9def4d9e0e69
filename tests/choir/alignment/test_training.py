"""Self-alignment inside `choir fit`."""

from pathlib import Path

import numpy as np
import pytest
import torch
from lightning.pytorch import Callback

from choir.alignment import training
from choir.alignment.common_frame import usual_rotation
from choir.networks.scored import ScoredChoir
from datamodules.sources import load_split
from tests import tiny_data
from tests.commands import BRIEF, last
from vncore.protocols import Orientation
from vncore.rotations import angle_between, nearest_rotation

HALF_TURN = torch.diag(torch.tensor([-1.0, 1, -1]))


class SaveShapes(Callback):
    """Keeps the shapes that the loader of each epoch draws from, and the validation shapes."""

    def __init__(self, folder: str):
        self.folder = Path(folder)

    def on_train_epoch_start(self, trainer, module):
        shapes = trainer.train_dataloader.dataset.points, trainer.datamodule.splits["val"].points
        np.save(self.folder / f"epoch{trainer.current_epoch}-rank{trainer.global_rank}.npy", np.concatenate(shapes))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tiny_data.write_shapenetpart_hdf5(tmp_path_factory.mktemp("chairs"), ["chair"], (8, 3, 2))


@pytest.fixture
def flags(root, tmp_path):
    network = ["--model.network=ScoredChoir", "--model.network.width=8", "--model.loss=ScoredLoss"]
    saving = [f"--trainer.callbacks+={__name__}.SaveShapes", f"--trainer.callbacks.folder={tmp_path}"]
    return ["--config=choir_scored", *network, *BRIEF, f"--data.root={root}", "--orientation.rotations=2", *saving]


@pytest.fixture
def poses(root, tmp_path):
    """How the shapes of an epoch are turned from their stored pose."""
    stored = np.concatenate([load_split("shapenetpart", root, None, split).points for split in ("train", "val")])
    return lambda epoch=0, rank=0: nearest_rotation(
        torch.tensor(np.load(tmp_path / f"epoch{epoch}-rank{rank}.npy")).mT @ torch.tensor(stored)
    )


def spread(rotations):
    return angle_between(rotations, usual_rotation(rotations)[0]).max()


def test_an_aligned_set_is_trained_on_as_stored(commands, flags, poses):
    commands.run("choir", "fit", *flags)
    assert angle_between(poses(), torch.eye(3)).max() < 0.01


def test_switched_off_it_leaves_scrambled_shapes_alone(commands, flags, poses):
    commands.run("choir", "fit", *flags, "--data.scramble=true", "--alignment.enabled=false")
    assert spread(poses()) > 90


def test_the_orienter_realigns_doubtful_shapes_and_a_resumed_run_keeps_that(commands, flags, poses, monkeypatch):
    def sure_of_a_half_turn(self, points):
        return Orientation(HALF_TURN.expand(len(points), 1, 3, 3), torch.ones(len(points), 1))

    monkeypatch.setattr(training, "_DOUBTFUL", 2)
    monkeypatch.setattr(ScoredChoir, "orient", sure_of_a_half_turn)
    folder = commands.run("choir", "fit", *flags, "--data.scramble=true", "--trainer.max_epochs=2")
    assert spread(poses(0)) < 10
    assert angle_between(poses(1)[:8], HALF_TURN @ poses(0)[:8]).max() < 0.01
    assert angle_between(poses(1)[8:], poses(0)[8:]).max() < 0.01, "validation shapes stay"

    monkeypatch.setattr(training, "align_clouds", None)
    commands.run("choir", "fit", "--ckpt_path", last(folder), "--trainer.max_epochs=3", "--alignment.realign=false")
    assert angle_between(poses(2), poses(1)).max() < 0.01


def test_a_run_from_trained_weights_takes_their_frame(commands, flags, poses):
    shipped = ["--init_from=chair", "--model.network.width=64"]
    commands.run("choir", "fit", *flags, *shipped, "--data.scramble=true")
    assert angle_between(poses(), torch.eye(3)).max() < 10


def test_two_processes_train_on_the_same_aligned_shapes(commands, flags, poses):
    commands.launch("choir", "fit", *flags, "--trainer.max_epochs=2", "--data.scramble=true")
    assert spread(poses(0)) < 10
    assert all(torch.equal(poses(epoch, 0), poses(epoch, 1)) for epoch in (0, 1))
