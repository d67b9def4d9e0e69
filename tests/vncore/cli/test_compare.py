import json
import signal
import statistics

import pytest
import yaml

from tests.commands import Commands, metrics_of
from tests.toy import callback
from vncore.cli import stages


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "mine.yaml"
    model = {"network": "tests.toy.Toy", "loss": "tests.toy.ToyLoss"}
    data = {"steps_per_epoch": 2, "batch_size": 2, "num_points": 16, "seed": 7}
    reported = {"test/consistency/cap": 54.5, "test/consistency/mug": 75.0}
    path.write_text(yaml.safe_dump({"model": model, "data": data, "trainer": {"max_epochs": 2}, "reported": reported}))
    return path


@pytest.fixture
def in_process(monkeypatch, toy):
    monkeypatch.setattr(stages, "run_stage", lambda program, args, root: Commands(root).run(program, *args))


def test_seeds_give_a_mean_and_a_spread_on_the_same_test_rotations(commands, config, shapenetpart, in_process, capsys):
    folder = commands.run("choir", "compare", config, "--each", "cap", "--seeds", "2", "--data.root", shapenetpart)
    (row,) = json.loads((folder / "comparison.json").read_text())
    assert [row[key] for key in ("config", "category", "paper", "changed_by")] == [str(config), "cap", 54.5, []]
    runs = [folder / name for name in row["folders"]]
    values = [metrics_of(run)["test/consistency/cap"] for run in runs]
    assert values[0] != values[1]
    assert (row["ours"], row["spread"]) == pytest.approx((statistics.mean(values), statistics.stdev(values)))
    assert [yaml.safe_load((run / "config.yaml").read_text())["data"]["seed"] for run in runs] == [0, 1]
    assert [json.loads((run / "results.json").read_text())["data"]["seed"] for run in runs] == [7, 7]
    output = capsys.readouterr().out
    assert f"{row['ours']:.2f} ± {row['spread']:.2f}" in output
    assert "Shortened" not in output


def test_a_shortened_run_is_marked(commands, config, shapenetpart, in_process, capsys):
    commands.run("choir", "compare", config, "--each", "mug", "--data.root", shapenetpart, "--trainer.max_epochs", "1")
    assert "* Shortened or changed by --trainer.max_epochs:" in capsys.readouterr().out


@pytest.mark.slow
def test_a_stopped_run_is_not_tabulated(commands, config, shapenetpart):
    stop = callback("Signal", number=signal.SIGTERM.value, step=2)
    assert commands.exit_code("choir", "compare", config, "--each", "cap", "--data.root", shapenetpart, *stop) == 1
    assert list(commands.root.rglob("best.ckpt"))
    assert not list(commands.root.rglob("*.json"))


def test_compare_refuses_to_run_once_in_each_process_of_a_launcher(commands, config, monkeypatch, capsys):
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert commands.exit_code("choir", "compare", config) == 1
    assert "run it once" in capsys.readouterr().err
    assert not commands.folders()
