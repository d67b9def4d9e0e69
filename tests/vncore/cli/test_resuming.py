"""A resumed run ends like an unbroken one, and a changed setting is applied or refused."""

import shutil
import signal

import pytest
import yaml

from tests import tiny_data
from tests.commands import best, last, logged
from tests.toy import assert_same_weights, callback, stored

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
OPTIMIZATION = "--model.optimization"


def resume(commands, folder, *flags):
    return commands.run("choir", "fit", "--ckpt_path", last(folder), "--trainer.callbacks=null", *flags)


@pytest.mark.parametrize(
    ("stop", "flags"),
    [
        (callback("StopAt", batches=2), ["--trainer.enable_progress_bar=true"]),
        (callback("StopAt", batches=4), ["--trainer.max_steps=11"]),
        (callback("StopAt", batches=6), ["--trainer.val_check_interval=2"]),
        pytest.param(
            callback("StopAt", batches=6),
            ["--trainer.val_check_interval=2", "--data.num_workers=1"],
            marks=pytest.mark.slow,
        ),
        (callback("StopAt", batches=7), ["--trainer.accumulate_grad_batches=2"]),
        (callback("StopAt", batches=5), [f"{OPTIMIZATION}.schedule=OneCycleLR", f"{OPTIMIZATION}.algorithm=sgd"]),
        (["--trainer.max_time={microseconds: 1}"], ["--trainer.check_val_every_n_epoch=2"]),
        (callback("Signal", number=signal.SIGTERM.value, step=2), []),
        (callback("Signal", number=signal.SIGTERM.value, step=3), ["--trainer.reload_dataloaders_every_n_epochs=0"]),
    ],
    ids=[
        "in an epoch",
        "max_steps",
        "at a validation",
        "with a worker",
        "accumulating",
        "one cycle",
        "max_time",
        "signal",
        "late signal",
    ],
)
def test_a_stopped_run_resumes_to_the_weights_and_the_log_of_a_whole_one(stop, flags, commands, toy):
    commands.exit_code(*toy, *flags, *stop)
    (folder,) = commands.folders()
    whole = commands.run(*toy, *flags)
    assert stored(last(folder))["global_step"] < stored(last(whole))["global_step"]
    assert resume(commands, folder, "--trainer.max_time=null") is None
    assert_same_weights(last(folder), last(whole))
    assert logged(folder, "train/loss") == logged(whole, "train/loss")
    assert logged(whole, "val/loss")[-1] in logged(folder, "val/loss")


def test_a_run_can_be_stopped_after_every_step(commands, toy):
    flags = [f"{OPTIMIZATION}.schedule=constant", "--trainer.max_epochs=2", "--data.steps_per_epoch=2"]
    folder = commands.run(*toy, *flags, "--trainer.max_steps=1")
    for steps in (2, 3, -1):
        resume(commands, folder, f"--trainer.max_steps={steps}")
    assert_same_weights(last(folder), last(commands.run(*toy, *flags)))
    assert [step for step, _ in logged(folder, "train/loss")] == [0, 1, 2, 3]


def test_steps_that_are_trained_again_are_logged_once(commands, toy, tmp_path):
    folder = commands.run(*toy, *callback("StopAt", batches=4))
    early = shutil.copy(last(folder), tmp_path)
    resume(commands, folder)
    shutil.copy(early, last(folder))
    resume(commands, folder)
    assert [step for step, _ in logged(folder, "train/loss")] == list(range(12))


def test_optimiser_flags_apply_from_the_first_resumed_step(commands, toy):
    folder = commands.run(*toy, "--trainer.max_epochs=1")
    before = stored(last(folder))["state_dict"]
    flags = [
        f"{OPTIMIZATION}.learning_rate=1e-9",
        f"{OPTIMIZATION}.weight_decay=5e8",
        f"{OPTIMIZATION}.schedule=constant",
    ]
    resume(commands, folder, *flags, "--trainer.max_epochs=2", "--trainer.max_steps=5")
    for name, value in stored(last(folder))["state_dict"].items():
        assert value == pytest.approx(before[name] / 2, abs=1e-6)
    assert yaml.safe_load((folder / "config.yaml").read_text())["model"]["optimization"]["learning_rate"] == 1e-9


def test_the_cosine_ends_at_zero_although_epochs_change_their_length(commands, toy):
    folder = commands.run(*toy, *callback("StopAt", batches=5))
    resume(commands, folder, "--data.steps_per_epoch=2")
    checkpoint = stored(last(folder))
    assert (checkpoint["global_step"], checkpoint["optimizer_states"][0]["param_groups"][0]["lr"]) == (8, 0)


def test_changes_that_cannot_apply_are_refused_and_leave_the_run_as_it_was(commands, toy, capsys):
    folder = commands.run(*toy, f"{OPTIMIZATION}.schedule=CosineAnnealingLR", *callback("StopAt", batches=3))
    files = {path: path.read_bytes() for path in folder.rglob("*.*")}
    for flag, cause in [
        (f"{OPTIMIZATION}.algorithm=sgd", "algorithm cannot change"),
        (f"{OPTIMIZATION}.learning_rate=1", "learning_rate cannot change"),
        ("--trainer.max_epochs=9", "fixed this run's length"),
        ("--data.steps_per_epoch=3", "an epoch must be longer"),
    ]:
        assert commands.exit_code("choir", "fit", "--ckpt_path", last(folder), flag) == 1
        assert cause in capsys.readouterr().err
    assert files == {path: path.read_bytes() for path in folder.rglob("*.*")}


def test_a_moved_run_on_moved_data_keeps_its_better_checkpoint(commands, toy, shapenetpart, tmp_path):
    flags = [*callback("Accuracy", values=[9, 1, 2]), "--monitor=val/accuracy", "--monitor_mode=max"]
    folder = shutil.move(commands.run(*toy, *flags, "--trainer.max_epochs=2"), tmp_path / "moved")
    root = shutil.copytree(shapenetpart, tmp_path / "data")
    assert (
        commands.run("choir", "fit", "--ckpt_path", last(folder), "--trainer.max_epochs=3", "--data.root", root) is None
    )
    assert (stored(best(folder))["global_step"], stored(last(folder))["global_step"]) == (4, 12)


def test_scores_that_do_not_compare_never_compete(commands, toy, tmp_path):
    folder = commands.run(*toy, "--trainer.max_epochs=1")
    files = {path: path.read_bytes() for path in folder.rglob("*.*")}
    fewer = tiny_data.write_shapenetpart_hdf5(tmp_path / "data", ["chair"], (4, 2, 2))
    changes = ["--data.categories=[car]", "--data.val_shapes=2", f"--data.root={fewer}", "--monitor=val/within_10"]
    for change in [*changes, "--model.loss.weight=0.01", "--orientation.rotations=3"]:
        assert stored(best(resume(commands, folder, "--trainer.max_epochs=2", change)))["global_step"] == 8
    assert files == {path: path.read_bytes() for path in folder.rglob("*.*")}


def test_a_null_setting_is_not_forgotten(commands, toy):
    folder = commands.run(*toy, "--trainer.max_epochs=1", "--orientation.val_stability_shapes=null")
    config = yaml.safe_load(
        (commands.run("choir", "validate", "--ckpt_path", last(folder)) / "config.yaml").read_text()
    )
    assert config["orientation"]["val_stability_shapes"] is None
