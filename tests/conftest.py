import gc
import os
import signal
from pathlib import Path

import pytest
import torch

import tests.repository_names  # noqa: F401  (before anything imports those two packages)
from tests import tiny_data
from tests.commands import TINY_RIST, Commands

# The test processes, and those that they start, share few cores.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["WANDB_MODE"] = "offline"
os.environ["WANDB_ERROR_REPORTING"] = "false"
torch.set_num_threads(1)
# A shell starts background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """The libraries' objects never die, and the garbage collector would scan them all again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("RIST_CHOIR_CACHE", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_CONFIG_DIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def commands(tmp_path, no_pictures):
    return Commands(tmp_path / "runs")


@pytest.fixture
def no_pictures(request, monkeypatch):
    """Drawing takes much of a short run's time, so only the tests that are marked `pictures` do it."""
    if request.node.get_closest_marker("pictures"):
        return
    for scorer in ("orientation.OrientationScorer", "segmentation.SegmentationScorer", "transfer.TransferScorer"):
        monkeypatch.setattr(f"vncore.callbacks.{scorer}.draw", lambda *_: None)


@pytest.fixture(scope="session")
def shapenetpart(tmp_path_factory):
    names = ["airplane", "cap", "car", "chair", "guitar", "laptop", "motorbike", "mug", "table"]
    return tiny_data.write_shapenetpart_hdf5(tmp_path_factory.mktemp("shapenetpart"), names)


@pytest.fixture(scope="session")
def keypointnet(tmp_path_factory):
    return tiny_data.write_keypointnet(tmp_path_factory.mktemp("keypointnet"), ["airplane", "motorcycle", "bed"])


@pytest.fixture(scope="session")
def rist_run(tmp_path_factory, shapenetpart):
    """A finished run with a width and a category that are not the config's."""
    flags = ["--data.root", shapenetpart, "--data.categories=[chair]", "--model.network.hidden=24"]
    return Commands(tmp_path_factory.mktemp("runs")).run("rist", "fit", *TINY_RIST, *flags)


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real shapes are not in ../shared/data")
    return folder
