"""A user's own network, loss and callbacks, small enough that a whole run takes a moment."""

import os

import torch
from lightning.pytorch import Callback
from torch import nn

from vncore.network import Network
from vncore.protocols import Orientation
from vncore.rotations import gram_schmidt
from vncore.training.loss import Loss

TOY = [
    *("--config=baselines/pca", "--model.network=tests.toy.Toy", "--model.loss=tests.toy.ToyLoss"),
    *("--data.categories=[chair]", "--data.steps_per_epoch=4", "--data.batch_size=2", "--data.num_points=16"),
    *("--data.rotate_train=true", "--orientation.rotations=2", "--orientation.num_points=16"),
    *("--trainer.max_epochs=3", "--trainer.log_every_n_steps=1", "--trainer.enable_progress_bar=false"),
]


class Toy(Network):
    def __init__(self, width: int = 8):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(3, width), nn.Dropout(0.5), nn.Tanh(), nn.Linear(width, 6))

    def orient(self, points):
        rotation = gram_schmidt(*self.layers(points).amax(1).float().chunk(2, -1))
        return Orientation(rotation[:, None], points.new_ones(len(points), 1))


class ToyLoss(Loss):
    def __init__(self, weight: float = 1.0):
        self.weight = weight

    def __call__(self, network, batch):
        return {
            "pose": self.weight * (network.orient(batch["points"]).rotations[:, 0] - batch["rotation"]).square().mean()
        }


class Accuracy(Callback):
    """Logs the given value at each epoch's validation."""

    def __init__(self, values: list[float]):
        self.values = values

    def on_validation_epoch_end(self, trainer, module):
        module.log("val/accuracy", self.values[trainer.current_epoch])


class Signal(Callback):
    """Sends this process a signal inside one step, unless SLURM has restarted the job."""

    def __init__(self, number: int, step: int, rank: int = 0):
        self.number, self.step, self.rank = number, step, rank

    def on_before_backward(self, trainer, module, loss):
        if (trainer.global_step, trainer.global_rank) == (
            self.step,
            self.rank,
        ) and "SLURM_RESTART_COUNT" not in os.environ:
            os.kill(os.getpid(), self.number)


class StopAt(Callback):
    """A graceful stop after a number of batches, as `max_time` makes one."""

    def __init__(self, batches: int):
        self.left = batches

    def on_train_batch_end(self, trainer, *_):
        self.left -= 1
        trainer.should_stop |= self.left == 0


def callback(name, **options):
    return [f"--trainer.callbacks=tests.toy.{name}", *(f"--trainer.callbacks.{k}={v}" for k, v in options.items())]


def stored(path):
    return torch.load(path, weights_only=True)


def assert_same_weights(first, second):
    torch.testing.assert_close(stored(first)["state_dict"], stored(second)["state_dict"], rtol=0, atol=0)
