"""Run folders, checkpoints, resuming, and what goes wrong."""

import csv
import json
import multiprocessing
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

import choir
import rist
from choir.networks.loading import load_orienter
from rist.losses import ReconstructionLoss
from tests.commands import BRIEF, TINY_CHOIR, TINY_RIST, best, last, metrics_of
from tests.toy import assert_same_weights, stored
from vncore.errors import InputError


def weights(path):
    return stored(path)["state_dict"]


def test_a_moved_checkpoint_alone_gives_the_same_scores(commands, rist_run, tmp_path, monkeypatch):
    in_place = commands.run("rist", "test", "--ckpt_path", best(rist_run))
    moved = shutil.copy(best(rist_run), tmp_path / "moved.ckpt")
    monkeypatch.chdir(tmp_path)
    assert metrics_of(commands.run("rist", "test", "--ckpt_path", moved)) == metrics_of(in_place)
    results = json.loads((in_place / "results.json").read_text())
    assert results["data"]["shapes"] == {"chair": 3}
    assert len(results["data"]["ids_sha256"]) == 64
    assert {"config.yaml", "metrics.csv", "results.json", "val_transfer.png"} <= {
        path.name for path in rist_run.iterdir()
    }


def test_a_flag_beats_the_checkpoint_and_shows_in_the_saved_config(commands, rist_run):
    flags = ["--data.categories=[car]", "--model.network.encoder.neighbors=5"]
    folder = commands.run("rist", "validate", "--ckpt_path", best(rist_run), *flags)
    config = yaml.safe_load((folder / "config.yaml").read_text())
    network = config["model"]["network"]["init_args"]
    assert (config["data"]["categories"], network["encoder"]["neighbors"], network["hidden"]) == (["car"], 5, 24)
    assert "val/iou/car" in metrics_of(folder)


def test_predict_writes_matches_and_poses(commands, rist_run, shapenetpart):
    matches = np.load(commands.run("rist", "predict", "--ckpt_path", best(rist_run)) / "predictions.npz")
    assert matches["indices"].shape == (3, 2048)
    assert all(matches["id"] != matches["source"])
    flags = ["--config=baselines/pca", "--data.root", shapenetpart, "--data.categories=[cap]"]
    assert np.load(commands.run("choir", "predict", *flags) / "predictions.npz")["rotations"].shape == (3, 1, 3, 3)


def test_one_seed_gives_one_result_in_separate_folders(commands, shapenetpart):
    first, second, other = (
        commands.run("choir", "fit", *TINY_CHOIR, "--data.root", shapenetpart, f"--seed_everything={seed}")
        for seed in (1, 1, 2)
    )
    assert len({first, second, other}) == 3
    assert_same_weights(last(first), last(second))
    with pytest.raises(AssertionError):
        assert_same_weights(last(first), last(other))


def test_a_run_killed_in_a_save_resumes_to_the_weights_of_a_whole_one(commands, shapenetpart, tmp_path):
    args = ["fit", *TINY_RIST, "--data.root", shapenetpart, "--trainer.max_epochs=3", "--trainer.log_every_n_steps=1"]
    write = Path.write_bytes

    def cut_save(path, content):
        write(path, content)
        if "last" in path.name and path.with_name("last.ckpt").exists():
            os.truncate(path, 1000)
            os.kill(os.getpid(), signal.SIGKILL)

    def run_until_killed():
        # With nothing on the path, this also shows that training needs no compiler.
        Path.write_bytes, os.environ["PATH"] = cut_save, str(tmp_path)
        commands.exit_code("rist", *args)

    killed = multiprocessing.get_context("fork").Process(target=run_until_killed)
    killed.start()
    killed.join(300)
    assert killed.exitcode == -signal.SIGKILL
    (folder,) = commands.folders()
    assert commands.run("rist", "fit", "--ckpt_path", last(folder)) is None
    assert_same_weights(last(folder), last(commands.run("rist", *args)))
    with (folder / "metrics.csv").open() as file:
        assert {row["step"] for row in csv.DictReader(file) if row["train/loss"]} == set("012345")


def test_a_loss_that_raises_stop_iteration_does_not_pass_for_a_finished_run(commands, shapenetpart, monkeypatch):
    monkeypatch.setattr(ReconstructionLoss, "__call__", lambda *_: next(iter([])))
    with pytest.raises(RuntimeError, match="StopIteration"):
        commands.exit_code("rist", "fit", *TINY_RIST, "--data.root", shapenetpart)


def test_a_non_finite_loss_stops_the_run_and_keeps_the_checkpoint(commands, shapenetpart, monkeypatch, capsys):
    loss, steps = ReconstructionLoss.__call__, []

    def failing(self, network, batch):
        steps.extend([1] * network.training)
        return {name: term * (torch.nan if len(steps) > 3 else 1) for name, term in loss(self, network, batch).items()}

    monkeypatch.setattr(ReconstructionLoss, "__call__", failing)
    assert commands.exit_code("rist", "fit", *TINY_RIST, "--data.root", shapenetpart, "--trainer.max_epochs=3") == 1
    assert "not finite at step 3" in capsys.readouterr().err
    (folder,) = commands.folders()
    assert torch.load(last(folder), weights_only=True)["global_step"] == 2
    assert all(value.isfinite().all() for value in weights(last(folder)).values())


@pytest.mark.parametrize(
    "config", ["rist_airplane_cpu", "rist_oriented", "choir_airplane", "choir_scored", "choir_segmentation"]
)
def test_mixed_precision_steps_stay_finite(config, commands, shapenetpart):
    flags = ["--data.root", shapenetpart, "--trainer.precision=bf16-mixed", "--trainer.limit_val_batches=0"]
    flags += ["--alignment.enabled=false", "--model.optimization.algorithm=adamw"]
    folder = commands.run(config.partition("_")[0], "fit", "--config", config, *BRIEF, *flags)
    optimizer = torch.load(best(folder), weights_only=True)["optimizer_states"][0]["state"]
    assert all(state["exp_avg"].isfinite().all() for state in optimizer.values())
    assert any(state["exp_avg"].any() for state in optimizer.values())


@pytest.mark.slow
def test_a_compiled_step_saves_and_loads_eager_weights(commands, rist_run, shapenetpart, monkeypatch):
    compiled, compile_ = [], torch.compile
    monkeypatch.setattr(torch, "compile", lambda step, **_: compiled.append(step) or compile_(step, backend="eager"))
    flags = ["--ckpt_path", shutil.copy(last(rist_run), commands.root.parent), "--trainer.max_epochs=2"]
    folder = commands.run("rist", "fit", *flags, "--model.compile=true", "--trainer.limit_val_batches=0")
    assert compiled
    assert weights(last(folder)).keys() == weights(last(rist_run)).keys()
    rist.load(last(folder))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--data.root=/no/such/folder"], "/no/such/folder"),
        (["--data.categories=[unicorn]"], "unicorn"),
        (["--data.batch_size=many"], "batch_size"),
        (["--data.batch_size=0"], "batch_size"),
        (["--data.num_points=5000"], "num_points"),
        (["--data.augmentation.noise=-1"], "negative"),
        (["--model.network.channels=-3"], "channels"),
        (["--model.network.decoder=best"], "decoder"),
        (["--model.optimization.learning_rate=0"], "learning_rate"),
        (["--model.loss=CanonicalLoss"], "cannot train"),
        (["--trainer.precision=7"], "precision"),
        (["--trainer.max_epochs=-7"], "max_epochs"),
        (["--trainer.accelerator=abacus"], "abacus"),
        (["--device=cuda:first"], "cuda:first"),
        (["--model.optimization.algorithm=adamant"], "adamant"),
        (["--monitor=val/beauty"], "val/beauty"),
        (["--no_such_flag=1"], "no_such_flag"),
        (["--config=no_such_config"], "no_such_config"),
        (["--ckpt_path=missing.ckpt"], "missing.ckpt"),
    ],
)
def test_bad_input_gives_one_line_that_names_the_cause(flags, cause, commands, shapenetpart, capsys):
    assert commands.exit_code("rist", "fit", *TINY_RIST, "--data.root", shapenetpart, *flags) == 1
    message = capsys.readouterr().err.splitlines()[-1]
    assert message.startswith("rist: error: ")
    assert cause in message
    assert len(message) < 500


def test_a_users_own_checkpoint_callback_works_beside_ours(commands, toy):
    folder = commands.run(*toy, "--trainer.max_epochs=1", "--trainer.callbacks=ModelCheckpoint")
    assert len(list(folder.rglob("*.ckpt"))) == 3
    commands.run("choir", "validate", "--ckpt_path", best(folder), "--trainer.callbacks=ModelCheckpoint")
    assert not list(commands.run(*toy, "--trainer.fast_dev_run=true").rglob("*.ckpt"))


def test_a_cut_data_file_is_named_and_leaves_no_run_folder(commands, shapenetpart, tmp_path, capsys):
    root = shutil.copytree(shapenetpart, tmp_path / "data")
    damaged = next(root.glob("*train*.h5"))
    os.truncate(damaged, damaged.stat().st_size // 2)
    assert commands.exit_code("rist", "fit", *TINY_RIST, "--data.root", root) == 1
    assert damaged.name in capsys.readouterr().err
    assert not commands.folders()


def test_the_other_programs_checkpoint_or_none_is_refused(commands, rist_run, capsys):
    assert commands.exit_code("choir", "test", "--ckpt_path", best(rist_run)) == 1
    assert "checkpoint of `rist`" in capsys.readouterr().err
    assert commands.exit_code("rist", "test", "--config=rist_demo") == 1
    assert "needs --ckpt_path" in capsys.readouterr().err
    assert commands.exit_code("rist", "test", "--ckpt_path", best(rist_run), "--model.network.hidden=32") == 1
    assert "does not fit" in capsys.readouterr().err
    with pytest.raises(InputError, match="no orienter"):
        choir.load(best(rist_run))


def test_an_export_is_small_holds_no_paths_and_starts_new_runs(commands, rist_run, shapenetpart, tmp_path):
    from rist.__main__ import main

    output = tmp_path / "small.ckpt"
    assert main(["export", str(best(rist_run)), str(output)]) == 0
    assert main(["export", str(best(rist_run)), str(output)]) == 1
    assert output.stat().st_size < best(rist_run).stat().st_size / 3
    assert str(shapenetpart.parent).encode() not in output.read_bytes()
    flags = ["--model.network.hidden=24", "--model.optimization.learning_rate=1e-9", "--seed_everything=5"]
    folder = commands.run("rist", "fit", *TINY_RIST, "--data.root", shapenetpart, "--init_from", output, *flags)
    torch.testing.assert_close(weights(last(folder)), weights(best(rist_run)), atol=1e-3, rtol=1e-3)
    output.unlink()
    commands.run("rist", "test", "--ckpt_path", best(folder))


@pytest.mark.slow
def test_an_orienter_named_by_flag_beats_the_checkpoints(commands, shapenetpart, capsys):
    flags = ["--data.root", shapenetpart, "--data.categories=[cap]"]
    folder = commands.run("rist", "fit", "--config=rist_oriented", *BRIEF, *flags)
    changed = ["--trainer.max_epochs=2", "--model.network.orienter=mug"]
    folder = commands.run("rist", "fit", "--ckpt_path", last(folder), *changed)
    torch.testing.assert_close(load_orienter(last(folder)).state_dict(), load_orienter("mug").state_dict())
    # A config that only describes its orienter must not train behind random weights.
    described = commands.run("rist", "validate", "--ckpt_path", last(folder))
    config = yaml.safe_load((described / "config.yaml").read_text())
    (described / "model.yaml").write_text(yaml.safe_dump({"model": config["model"]}))
    assert commands.exit_code("rist", "fit", "--config", described / "model.yaml", *flags) == 1
    assert "orienter has no weights" in capsys.readouterr().err


@pytest.mark.parametrize("end", ["max_epochs=3", "max_steps=5", "max_time={milliseconds: 1}"])
def test_the_last_weights_are_validated_however_the_run_ends(end, commands, shapenetpart):
    flags = ["--trainer.max_epochs=9", "--trainer.check_val_every_n_epoch=4", f"--trainer.{end}"]
    folder = commands.run("rist", "fit", *TINY_RIST, "--data.root", shapenetpart, *flags)
    assert "val/iou" in (folder / "metrics.csv").read_text()
    assert_same_weights(best(folder), last(folder))
