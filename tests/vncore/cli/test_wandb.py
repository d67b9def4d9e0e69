"""Offline W&B runs, read back from their files."""

import json
import struct

import pytest
import wandb
import yaml
from wandb.proto.wandb_internal_pb2 import Record

from tests import tiny_data
from tests.commands import TINY_CHOIR, TINY_RIST, last
from tests.toy import callback
from vncore.cli.configs import SHIPPED

BLOCK, HEADER = 32768, 7


def records(folder):
    """A `.wandb` file is a LevelDB log of protobuf records."""
    wandb.teardown()  # older releases finish the file only when their service ends
    (path,) = folder.glob("wandb/offline-run-*/*.wandb")
    data, position, pending = path.read_bytes(), HEADER, b""
    while position + HEADER <= len(data):
        if BLOCK - position % BLOCK < HEADER:
            position += BLOCK - position % BLOCK
            continue
        _, size, kind = struct.unpack_from("<IHB", data, position)
        pending += data[position + HEADER : position + HEADER + size]
        position += HEADER + size
        if kind in (1, 4):
            yield Record.FromString(pending)
            pending = b""


def read_back(folder):
    history, config = {}, {}
    for record in records(folder):
        history |= {item.key or ".".join(item.nested_key): item.value_json for item in record.history.item}
        config |= {item.key: json.loads(item.value_json) for item in record.run.config.update}
    return history, config


@pytest.mark.pictures
def test_two_offline_runs_hold_their_own_config_and_panels(commands, tmp_path):
    root = tiny_data.write_folder(tmp_path / "data", ["airplane", "chair"])
    flags = ["--data.dataset=folder", f"--data.root={root}", "--data.categories=null", "--trainer.log_every_n_steps=1"]
    matcher = commands.run("rist", "fit", *TINY_RIST, *flags, "--wandb")
    orienter = commands.run("choir", "fit", *TINY_CHOIR, *flags, "--config=wandb", "--data.batch_size=6")

    history, config = read_back(matcher)
    assert {"train/loss", "train/mse", "val/iou/chair", "val/pck@0.05"} <= history.keys()
    assert config["data"]["batch_size"] == 4
    assert any(key.startswith("val_transfer") and "object3D" in value for key, value in history.items())
    assert any(key.startswith("val_pck") and "table" in value for key, value in history.items())
    (table,) = matcher.glob("wandb/offline-run-*/files/media/table/val_results*")
    assert json.loads(table.read_text())["columns"] == ["val", "overall", "airplane", "chair"]
    clouds = list(matcher.glob("wandb/offline-run-*/files/media/object3D/*"))
    assert len(json.loads(clouds[0].read_text())) == 5 * 2048

    history, config = read_back(orienter)
    assert {"train/axes", "val/stability", "val/consistency/chair"} <= history.keys()
    assert any(key.startswith("val_orientation") and "object3D" in value for key, value in history.items())
    assert config["data"]["batch_size"] == 6


def test_the_default_run_does_not_start_wandb(rist_run):
    assert not (rist_run / "wandb").exists()


def test_the_example_sweep_gives_flags_that_fit_accepts(commands, shapenetpart):
    sweep = yaml.safe_load((SHIPPED / "wandb_sweep.yaml").read_text())
    program, *args = (word for word in sweep["command"] if word not in ("${args}", "--wandb"))
    flags = [
        f"--{name}={options.get('values', [options.get('min')])[0]}" for name, options in sweep["parameters"].items()
    ]
    folder = commands.run(program, *args, *flags, *TINY_RIST[1:], "--data.root", shapenetpart)
    assert sweep["metric"]["name"] in (folder / "metrics.csv").read_text()


def test_a_failed_run_says_so_and_its_resumption_is_the_same_run_with_the_best_score(commands, toy):
    flags = [*callback("Accuracy", values=[3, 9]), "--monitor=val/accuracy", "--monitor_mode=max", "--wandb"]
    with pytest.raises(IndexError):  # in the third epoch
        commands.run(*toy, *flags)
    (folder,) = commands.folders()
    (failed,) = folder.glob("wandb/offline-run-*")
    assert [record.exit.exit_code for record in records(folder) if record.HasField("exit")] == [1]
    failed = failed.rename(failed.with_name("run-earlier"))

    commands.run("choir", "fit", "--ckpt_path", last(folder), "--trainer.callbacks.values=[3, 9, 5]")
    resumed = list(records(folder))
    assert [record.exit.exit_code for record in resumed if record.HasField("exit")] == [0]
    assert (failed / f"run-{next(record.run.run_id for record in resumed if record.HasField('run'))}.wandb").is_file()
    summary = {item.key: item.value_json for record in resumed for item in record.summary.update}
    assert (json.loads(summary["val/accuracy"]), json.loads(read_back(folder)[0]["val/accuracy"])) == (9, 5)
