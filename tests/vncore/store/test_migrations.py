"""What release 0.1.0 stored. `format_1/` holds its files for tiny networks on generated chairs, and their outputs."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

import rist
from choir.networks.loading import load_orienter
from rist.losses import CanonicalLoss
from rist.module import RistModule
from rist.networks.loading import load_matcher
from tests.commands import best, last, logged, metrics_of
from tests.toy import stored
from vncore.store.checkpoints import read_checkpoint
from vncore.store.migrations import KEY, migrated_configs
from vncore.store.results import read_results

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:The loaded checkpoint was produced with")
FORMAT_1 = Path(__file__).with_name("format_1")
EXPORTED = FORMAT_1 / "exported_matcher.ckpt"


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(FORMAT_1 / "run", tmp_path / "run")


@torch.no_grad()
def test_the_networks_give_what_they_gave(run):
    expected = {name: torch.from_numpy(values) for name, values in np.load(FORMAT_1 / "outputs.npz").items()}
    assert stored(best(run))[KEY]["format"] == stored(EXPORTED)[KEY]["format"] == 1
    points, paper, oriented = expected["points"], load_matcher(best(run)), load_matcher(EXPORTED)
    code = paper.encode(points)
    found = {"points": points, "rist": paper.reconstruct(code["local"], code["shape"][:, None])}
    pair = {"points": torch.cat([points, points.flip(-1)]), "rotation": torch.eye(3).repeat(2, 1, 1)}
    terms = CanonicalLoss(wobble=0)(oriented, pair | {"partners": torch.tensor([[1], [0]]), "seed": 0})
    found["oriented"] = torch.stack([terms[name] for name in ("self", "cross", "smoothness")])
    found["orienter"] = load_orienter(EXPORTED).orient(points).rotations[:, 0]
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert rist.load(EXPORTED).match(points[0], points[0]).indices.shape == (64,)
    assert RistModule.load_from_checkpoint(best(run)).loss.mse == 400


def test_a_checkpoint_scores_what_its_results_say(commands, run):
    old = read_results(run)
    assert old["metrics"] == json.loads((run / "results.json").read_text())["metrics"]
    assert (old["data"]["shapes"], old["data"]["shapes_in_split"], old["weights"]) == ({"chair": 3}, None, None)
    new = read_results(commands.run("rist", "test", "--ckpt_path", best(run), "--data.test_shapes=3"))
    assert (new.keys(), new["data"].keys()) == (old.keys(), old["data"].keys())
    assert new["data"]["ids_sha256"] == old["data"]["ids_sha256"]
    assert new["metrics"]["test/iou"] == pytest.approx(old["metrics"]["test/iou"], abs=0.1)
    assert new["weights"]["selected_by"] == {"metric": "val/iou", "higher_is_better": True, "uses_labels": True}
    assert metrics_of(commands.run("rist", "test", "--ckpt_path", EXPORTED, "--data.test_shapes=2"))["test/pairs"] == 2


def test_a_run_resumes_in_its_folder_and_its_best_score_still_counts(commands, run):
    assert read_checkpoint(best(run))[KEY]["selection"]["scores"] == {"val/iou": logged(run, "val/iou")[-1][1]}
    checkpoint = stored(best(run))
    next(state for key, state in checkpoint["callbacks"].items() if "Best" in key)["best_model_score"] += 50
    torch.save(checkpoint, best(run))
    assert commands.run("rist", "fit", "--ckpt_path", last(run), "--trainer.max_epochs=3") is None
    assert (stored(best(run))["global_step"], stored(last(run))["global_step"]) == (6, 9)
    assert stored(last(run))["optimizer_states"][0]["state"][0]["step"] == 9
    assert [step for step, _ in logged(run, "train/loss")] == list(range(9))


def test_a_runs_config_trains_the_same_network_again(commands, run):
    folder = commands.run("rist", "fit", "--config", run / "config.yaml", "--trainer.max_epochs=1")
    assert load_matcher(best(folder)).spec() == load_matcher(best(run)).spec()
    assert "class_path: Rist\n" in (folder / "config.yaml").read_text()


def test_a_config_that_extends_another_is_migrated_as_its_parents_network():
    parent, child = (
        {"model": {"network": "rist.equivariant.Rist"}},
        {"model": {"network": {"init_args": {"frames": 2}}}},
    )
    once = migrated_configs([parent, child])
    assert [config["model"]["network"] for config in once] == ["Rist", {"init_args": {"global_vectors": {"frames": 2}}}]
    assert migrated_configs(once) == once
    other = yaml.safe_load("model: {network: {class_path: mine.Rist, init_args: {frames: 2}}}")
    assert migrated_configs([parent, other])[1] == other
