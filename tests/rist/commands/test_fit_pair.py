import h5py
import numpy as np
import pytest
import torch

import choir
from tests import tiny_data
from tests.commands import BRIEF, best, last, metrics_of
from vncore.store.checkpoints import read_checkpoint


def weights(path):
    return read_checkpoint(path)["state_dict"]


@pytest.mark.slow
def test_one_checkpoint_holds_both_networks_and_resuming_trains_both(commands, tmp_path, capsys):
    root = tiny_data.write_folder(tmp_path / "data", ["teapot"])
    folder = commands.run("rist", "fit-pair", "--data.dataset=folder", "--data.root", root, *BRIEF)
    assert capsys.readouterr().out.endswith(f"--model {best(folder)}\n")
    pose = choir.load(best(folder)).orient(tiny_data.tiny_shape("chair", "probe", 256).points)
    assert np.linalg.det(pose.rotation) == pytest.approx(1)
    assert "test/iou/teapot" in metrics_of(commands.run("rist", "test", "--ckpt_path", best(folder)))

    before = weights(last(folder))
    commands.run("rist", "fit-pair", "--ckpt_path", last(folder), "--trainer.max_epochs=2")
    changed = {name.split(".")[1] for name, value in weights(last(folder)).items() if not value.equal(before[name])}
    assert {"orienter", "encoder"} <= changed


def test_labels_change_neither_the_weights_nor_the_choice_of_checkpoint(commands, tmp_path):
    root, results = tiny_data.write_shapenetpart_hdf5(tmp_path / "data", ["chair"]), []
    for _ in range(2):
        folder = commands.run("rist", "fit-pair", f"--data.root={root}", "--data.scramble=true", *BRIEF)
        results.append(read_checkpoint(best(folder)))
        for path in root.glob("*.h5"):
            with h5py.File(path, "r+") as file:
                file["pid"][:] = np.random.default_rng(0).permuted(file["pid"][:], axis=1)
    first, second = (result["state_dict"] for result in results)
    assert all(torch.equal(first[name], second[name]) for name in first)
    assert {state.get("monitor") for state in results[0]["callbacks"].values()} <= {None, "val/loss"}


@pytest.mark.slow
def test_a_fresh_process_can_start_from_the_shipped_weights(commands, tmp_path):
    root = tiny_data.write_shapenetpart_hdf5(tmp_path / "data", ["chair"])
    assert best(commands.spawn("rist", "fit-pair", f"--data.root={root}", "--init_from=all", *BRIEF)).is_file()
