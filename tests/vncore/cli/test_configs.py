"""Every shipped config, through the real command, on tiny files in the real formats."""

import json
import logging

import pytest
import torch
import yaml

import choir
import rist
from tests import tiny_data
from tests.commands import BRIEF, TINY_CHOIR, TINY_RIST, best, last, metrics_of
from tests.sweeps import sweep
from vncore.cli.configs import SHIPPED, find_config, read_config_chain

NAMES = sorted(path.relative_to(SHIPPED).with_suffix("").as_posix() for path in SHIPPED.rglob("*.yaml"))
TRAINED = [name for name in NAMES if not name.startswith(("baselines/", "wandb"))]


def merged(name):
    settings = {}

    def add(values, prefix):
        for key, value in values.items():
            if isinstance(value, dict):
                add(value, f"{prefix}{key}.")
            else:
                settings[f"{prefix}{key}".removesuffix(".class_path")] = value

    for config in read_config_chain(find_config(name)):
        add(config, "")
    return settings


def code_path(name, *sections):
    """Configs that differ only in sizes, rates, categories or their orienter run the same code."""
    return frozenset(
        (key, value if isinstance(value, str) and not key.endswith("orienter") else bool(value))
        for key, value in merged(name).items()
        if key.startswith(("model.network", "data.dataset", "alignment", *sections))
    )


FITTED = {code_path(name, "model.loss"): name for name in reversed(TRAINED)}.values()
VALIDATED = {code_path(name): name for name in reversed(TRAINED)}.values()
RESUMED = {
    tuple(merged(name).get(f"model.{key}") for key in ("network", "loss", "optimization.algorithm")): name
    for name in FITTED
}.values()
NARROW = {"Rist": ["--model.network.channels=8", "--model.network.hidden=16"]}
"""The paper's RIST has millions of weights, which take longer to save than to train for a step."""


def program_of(name):
    return "rist" if name.rpartition("/")[2].startswith("rist") else "choir"


@pytest.mark.parametrize("name", TRAINED)
def test_config_is_accepted(name, commands, capsys):
    with pytest.raises(SystemExit, match="0"):
        commands.exit_code(program_of(name), "fit", "--config", name, "--print_config")
    assert yaml.safe_load(capsys.readouterr().out)["model"]["network"]["class_path"].endswith(
        merged(name)["model.network"]
    )


@pytest.mark.parametrize("name", sweep(TRAINED, "rist_airplane", "rist_oriented", "choir_scored"))
def test_config_trains_resumes_and_loads(name, commands, shapenetpart, keypointnet, tmp_path):
    program, settings = program_of(name), merged(name)
    root = {"keypointnet": keypointnet, "generated": "null"}.get(settings.get("data.dataset"), shapenetpart)
    if settings.get("data.dataset") == "mixed":
        from tests.tiny_mix import write_mixed

        root = write_mixed(tmp_path / "data")
    flags = [f"--data.root={root}", "--data.steps_per_epoch=1", "--data.eval_batch_size=2", "--trainer.precision=32"]
    flags += ["--data.categories=null", "--data.mix=null"] if settings.get("data.dataset") == "mixed" else []
    # Aligning nine categories would take longer than all the rest.
    if not {"data.categories", "data.dataset"} & set(settings):
        flags += ["--data.categories=[airplane,cap]"]
    if name not in FITTED:
        folder = commands.run(program, "fit", "--config", name, *flags, "--trainer.max_epochs=0")
        assert (folder / "config.yaml").is_file()
        return
    flags += NARROW.get(settings["model.network"], [])
    flags += (
        ["--transfer.val_pairs=1"]
        if program == "rist"
        else ["--orientation.rotations=2", "--orientation.num_points=128"]
    )
    folder = commands.run(
        program, "fit", "--config", name, *BRIEF, *flags, f"--trainer.limit_val_batches={int(name in VALIDATED)}"
    )
    assert torch.load(best(folder), weights_only=True)["global_step"] == 1
    if name in RESUMED:
        further = ["--trainer.max_epochs=2", "--trainer.limit_val_batches=0"]
        resumed = commands.run(program, "fit", "--ckpt_path", last(folder), *further) or folder
        assert torch.load(last(resumed), weights_only=True)["global_step"] == 2
    cloud = tiny_data.tiny_shape("chair", "probe", 128).points
    if program == "rist":
        assert rist.load(best(folder)).match(cloud, cloud).indices.shape == (128,)
    elif "segmentation" not in name:
        assert choir.load(best(folder)).orient(cloud).rotation.shape == (3, 3)


def test_baselines_need_no_checkpoint(commands, shapenetpart):
    data = ["--data.root", shapenetpart, "--data.categories=[airplane]"]
    aligned, rotated = (
        metrics_of(
            commands.run("rist", "test", "--config=baselines/nearest_neighbor", *data, f"--data.rotate_test={flag}")
        )
        for flag in ("false", "true")
    )
    assert aligned["test/pairs"] == 6
    assert aligned["test/iou"] > rotated["test/iou"] + 10
    assert metrics_of(commands.run("choir", "test", "--config=baselines/pca", *data))["test/stability"] < 0.01


def test_paper_configs_hold_the_papers_values(commands, shapenetpart):
    def resolved(program, name):
        flags = ["--data.root", shapenetpart, "--trainer.max_epochs=0"]
        return yaml.safe_load((commands.run(program, "fit", "--config", name, *flags) / "config.yaml").read_text())

    model = resolved("rist", "paper/rist")["model"]
    assert model["network"]["init_args"]["channels"] == 170
    assert [model["loss"]["init_args"][term] for term in ("mse", "emd", "cross_chamfer")] == [1000, 1, 10]
    assert [model["optimization"][key] for key in ("algorithm", "learning_rate", "schedule")] == [
        "adam",
        1e-3,
        "constant",
    ]
    config = resolved("choir", "paper/choir")
    assert (config["model"]["optimization"]["learning_rate"], config["data"]["num_points"]) == (0.01, 1024)


@pytest.mark.parametrize(
    ("dataset", "category", "expected"),
    [
        ("keypointnet", "airplane", "test/pck@0.05"),
        ("scanobjectnn", "chair", "test/iou"),
        ("shapenetpart", "airplane", "test/iou/airplane"),
    ],
)
def test_checkpoint_is_scored_on_other_data_by_its_labels(dataset, category, expected, commands, rist_run, tmp_path):
    write = getattr(tiny_data, f"write_{dataset}", tiny_data.write_shapenetpart_text)
    flags = [
        f"--data.dataset={dataset}",
        f"--data.root={write(tmp_path / 'data', [category])}",
        f"--data.categories=[{category}]",
    ]
    metrics = metrics_of(commands.run("rist", "test", "--ckpt_path", best(rist_run), *flags))
    assert 0 < metrics[expected] <= 100
    assert ("test/iou" in metrics) == (dataset != "keypointnet")


@pytest.mark.parametrize(("program", "tiny"), [("rist", TINY_RIST), ("choir", TINY_CHOIR)])
@pytest.mark.parametrize("dataset", sweep(["folder", "atlasnet", "scanobjectnn", "keypointnet"], "folder"))
def test_both_commands_fit_and_test_on_each_data_set(program, tiny, dataset, commands, tmp_path):
    category = "teapot" if dataset == "folder" else "chair"
    root = getattr(tiny_data, f"write_{dataset}")(tmp_path / "data", [category])
    flags = [f"--data.dataset={dataset}", f"--data.root={root}", "--data.categories=null"]
    folder = commands.run(program, "fit", *tiny, *flags)
    results = json.loads((commands.run(program, "test", "--ckpt_path", best(folder)) / "results.json").read_text())
    assert list(results["data"]["shapes"]) == [category]
    if (program, dataset) == ("rist", "atlasnet"):
        assert (results["metrics"], results["weights"]["selected_by"]["metric"]) == ({}, "val/loss")
    else:
        assert any(key.endswith(category) for key in results["metrics"])


@pytest.mark.pictures
def test_bare_choir_fit_says_that_its_shapes_are_generated(commands, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("lightning.pytorch.utilities.rank_zero"), "handlers", [caplog.handler])
    commands.run("choir", "fit", *BRIEF)
    assert "generated shapes" in caplog.text


@pytest.mark.pictures
@pytest.mark.slow
def test_segmenter_behind_an_orienter_ignores_rotation(commands, shapenetpart):
    data = [f"--data.root={shapenetpart}", "--data.categories=[chair,car]"]
    folder = commands.run("choir", "fit", "--config=choir_segmentation", *BRIEF, *data)
    metrics = metrics_of(commands.run("choir", "test", "--ckpt_path", best(folder)))
    assert metrics["test/instance_miou"] == pytest.approx(metrics["test/instance_miou_aligned"], abs=0.5)
    assert metrics["test/shapes"] == 6
