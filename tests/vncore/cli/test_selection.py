"""Which checkpoint is `best.ckpt`, and what a run says about that."""

import json

import pytest

from tests.commands import TINY_RIST, best, logged
from tests.toy import callback, stored


def selection(folder):
    return stored(best(folder))["rist_choir"]["selection"]


@pytest.mark.parametrize(("mode", "step", "shown"), [("max", 8, "71.25"), ("min", 12, "12.50")])
def test_the_closing_table_shows_the_checkpoint_that_the_metric_picked(mode, step, shown, commands, toy, capsys):
    scores = callback("Accuracy", values="[.nan, 71.25, 12.5]")
    folder = commands.run(*toy, *scores, "--monitor=val/accuracy", f"--monitor_mode={mode}")
    assert stored(best(folder))["global_step"] == selection(folder)["step"] == step
    assert selection(folder)["higher_is_better"] == (mode == "max")
    output = capsys.readouterr().out
    assert f"best.ckpt is step {step} of 12" in output
    assert shown in next(line for line in output.splitlines() if " accuracy" in line)


def test_a_direction_that_nobody_states_is_not_guessed(commands, toy, capsys):
    for metric in ("val/accuracy", "val/shapes"):
        assert commands.exit_code(*toy, *callback("Accuracy", values=[1, 2, 3]), f"--monitor={metric}") == 1
        assert "--monitor_mode" in capsys.readouterr().err
    assert not commands.folders()


@pytest.mark.parametrize(("metric", "pick"), [("val/within_10/chair", max), ("val/consistency_median", min)])
def test_a_scorer_states_the_direction(metric, pick, commands, toy):
    folder = commands.run(*toy, f"--monitor={metric}")
    assert selection(folder)["higher_is_better"] == (pick is max)
    assert selection(folder)["scores"][metric] == pick(value for _, value in logged(folder, metric))


def test_labels_pick_a_self_supervised_model_only_on_request(commands, rist_run, shapenetpart):
    assert logged(rist_run, "val/iou")
    assert [selection(rist_run)[key] for key in ("metric", "uses_labels")] == ["val/loss", False]
    folder = commands.run("rist", "fit", *TINY_RIST, "--data.root", shapenetpart, "--monitor=val/iou")
    results = json.loads((commands.run("rist", "test", "--ckpt_path", best(folder)) / "results.json").read_text())
    assert results["weights"]["selected_by"] == {"metric": "val/iou", "higher_is_better": True, "uses_labels": True}
