"""What `test` and `predict` write."""

import csv
import hashlib
import json

import numpy as np
import pytest
import torch

from tests import tiny_data
from tests.commands import TINY_RIST, best

NEAREST = ["--config=baselines/nearest_neighbor", "--data.categories=[chair,car]"]


def results(folder):
    return json.loads((folder / "results.json").read_text())


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_results_name_the_weights_and_the_damage(commands, rist_run):
    found = results(
        commands.run("rist", "test", "--ckpt_path", best(rist_run), "--transfer.noise=0.02", "--transfer.cut=0.25")
    )
    assert found["weights"]["sha256"] == hashlib.sha256(best(rist_run).read_bytes()).hexdigest()
    assert (found["weights"]["step"], found["network"]["init_args"]["hidden"]) == (2, 24)
    assert [found["scorers"]["TransferScorer"][key] for key in ("noise", "cut")] == [0.02, 0.25]


def test_results_count_and_hash_the_shapes_that_were_seen(commands, shapenetpart):
    whole, part = (
        results(commands.run("rist", "test", *NEAREST, "--data.root", shapenetpart, *flags))["data"]
        for flags in ([], ["--trainer.limit_test_batches=1"])
    )
    assert whole["shapes"] == whole["shapes_in_split"] == part["shapes_in_split"] == {"chair": 3, "car": 3}
    assert part["shapes"] == {"chair": 3, "car": 0}
    assert part["ids_sha256"] != whole["ids_sha256"]


def test_a_checkpoint_does_not_shorten_or_damage_its_test(commands, shapenetpart, capsys):
    limits = ["--data.test_shapes=2", "--transfer.test_pairs=1", "--transfer.noise=0.1", "--transfer.cut=0.5"]
    folder = commands.run(
        "rist", "fit", *TINY_RIST, "--data.root", shapenetpart, *limits, "--trainer.limit_test_batches=0"
    )
    assert f"Next: rist test --ckpt_path {best(folder)} {' '.join(limits).replace('=', ' ')}" in capsys.readouterr().out
    found = results(commands.run("rist", "test", "--ckpt_path", best(folder)))
    assert (found["data"]["shapes"], found["metrics"]["test/pairs"]) == ({"airplane": 3}, 6)
    assert [found["scorers"]["TransferScorer"][key] for key in ("noise", "cut")] == [0, 0]


def test_each_pairs_and_each_shapes_scores_average_to_the_reported_ones(commands, shapenetpart):
    folder = commands.run("rist", "test", *NEAREST, "--data.root", shapenetpart)
    pairs = [row for row in rows(folder / "test_pairs.csv") if row["category"] == "car"]
    assert len({(row["source"], row["target"]) for row in pairs if row["source"] != row["target"]}) == len(pairs) == 6
    assert np.mean([float(row["iou"]) for row in pairs]) == pytest.approx(results(folder)["metrics"]["test/iou/car"])

    folder = commands.run(
        "choir", "test", "--config=baselines/pca", "--data.root", shapenetpart, "--data.categories=[car]"
    )
    shapes, metrics = rows(folder / "test_shapes.csv"), results(folder)["metrics"]
    assert {row["shape"] for row in shapes} == {row["source"] for row in pairs}
    assert np.mean([float(row["stability_noisy"]) for row in shapes]) == pytest.approx(metrics["test/stability_noisy"])


@pytest.mark.parametrize("batch_size", [1, 2])
def test_predict_never_pairs_a_shape_with_itself(batch_size, commands, tmp_path, capsys):
    root = tiny_data.write_folder(tmp_path / "data", ["chair", "car"], (1, 1, 5))
    for listing in root.rglob("test.txt"):
        lines = listing.read_text().splitlines()
        listing.write_text("\n".join(line for line in lines if "car" not in line or line[-5] == "0"))
    flags = ["--data.dataset=folder", f"--data.root={root}", f"--data.eval_batch_size={batch_size}"]
    matches = np.load(commands.run("rist", "predict", *NEAREST, *flags) / "predictions.npz")
    assert len(matches["id"]) == 5
    assert all(matches["id"] != matches["source"])
    assert "Left out car" in capsys.readouterr().out


def test_a_device_without_float64_is_scored_on_the_cpu(commands, rist_run, monkeypatch):
    from callbacks import scorer

    expected = results(commands.run("rist", "validate", "--ckpt_path", best(rist_run), "--device=cpu"))["metrics"]
    moves, move = [], torch.nn.Module.cpu
    monkeypatch.setattr(scorer, "_NO_FLOAT64", ("cpu",))
    monkeypatch.setattr(torch.nn.Module, "cpu", lambda self: moves.append(type(self).__name__) or move(self))
    assert results(commands.run("rist", "validate", "--ckpt_path", best(rist_run)))["metrics"] == expected
    assert moves[0] == "Rist"
