"""Running the real commands in tests."""

import csv
import json
import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

from lightning.fabric.plugins.environments.lightning import find_free_network_port
from lightning.pytorch.utilities import rank_zero_only

import choir.__main__
import rist.__main__

ROOT = Path(__file__).parents[1]
TWO_PROCESSES = ["--trainer.devices=2", "--trainer.strategy=ddp", "--trainer.accelerator=cpu"]
MAINS = {"rist": rist.__main__.main, "choir": choir.__main__.main}
BRIEF = [
    "--data.steps_per_epoch=2",
    "--data.batch_size=4",
    "--data.num_points=64",
    "--data.val_shapes=2",
    "--trainer.max_epochs=1",
    "--trainer.check_val_every_n_epoch=1",
    "--trainer.accelerator=cpu",
]
TINY_RIST = ["--config=rist_airplane_cpu", *BRIEF]
TINY_CHOIR = ["--config=choir_airplane", *BRIEF, "--orientation.num_points=128", "--orientation.rotations=3"]
TINY_CHOIR += ["--alignment.enabled=false"]


class Commands:
    """Runs commands whose run folders all go under `root`."""

    def __init__(self, root: Path):
        self.root = root

    def args(self, *args):
        return [*map(str, args), f"--trainer.default_root_dir={self.root}"]

    def folders(self):
        return set(self.root.iterdir()) if self.root.is_dir() else set()

    def exit_code(self, program, *args):
        return MAINS[program](self.args(*args))

    def run(self, program, *args):
        """The new run folder of a command that must succeed."""
        before = self.folders()
        assert self.exit_code(program, *args) == 0
        return next(iter(self.folders() - before), None)

    def spawn(self, program, *args, **options):
        """The same in a process of its own."""
        before = self.folders()
        command = [sys.executable, "-m", program, *self.args(*args)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        assert result.returncode == 0, result.stderr
        assert "leaked" not in result.stderr
        (folder,) = self.folders() - before
        return folder

    def launch(self, program, *args):
        """The same in two processes, set up as torchrun does. They are forks, which need not import torch again."""
        before, port = self.folders(), find_free_network_port()

        def run_rank(rank):
            world = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2}
            place = {"RANK": rank, "LOCAL_RANK": rank, "GROUP_RANK": 0, "TORCHELASTIC_RUN_ID": "test"}
            os.environ.update({name: str(value) for name, value in (world | place).items()})
            rank_zero_only.rank = rank  # Lightning reads it when it is imported
            sys.exit(self.exit_code(program, *args, *TWO_PROCESSES))

        ranks = [multiprocessing.get_context("fork").Process(target=run_rank, args=[rank]) for rank in range(2)]
        for process in ranks:
            process.start()
        for process in ranks:
            process.join(300)
            process.kill()
        assert [process.exitcode for process in ranks] == [0, 0]
        (folder,) = self.folders() - before
        return folder


def metrics_of(folder):
    return json.loads((folder / "results.json").read_text())["metrics"]


def logged(folder, name):
    """The steps and values of one column of `metrics.csv`."""
    rows = csv.DictReader((folder / "metrics.csv").read_text().splitlines())
    return [(int(row["step"]), float(row[name])) for row in rows if row[name]]


def best(folder):
    return folder / "checkpoints" / "best.ckpt"


def last(folder):
    return folder / "checkpoints" / "last.ckpt"
