"""Checkpoints that cannot be used, that name code, and that refer to shipped models."""

import shutil
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import rist
from choir.networks.baselines import PrincipalAxes
from choir.networks.loading import load_orienter
from rist.__main__ import main
from rist.networks.loading import load_matcher
from tests.commands import best, last, metrics_of
from tests.toy import stored
from vncore.errors import InputError
from vncore.store import checkpoints
from vncore.store.migrations import FORMAT, KEY

EXPORTED = Path(__file__).with_name("format_1") / "exported_matcher.ckpt"


class Payload:
    def __reduce__(self):
        return pytest.fail, ("a checkpoint was unpickled",)


def network(checkpoint):
    return checkpoint[KEY]["config"]["model"]["network"]


FAULTS = {
    "another program wrote it": lambda checkpoint: checkpoint.pop(KEY),
    "holds more than weights": lambda checkpoint: checkpoint.update(extra=Payload()),
    "needs a newer": lambda checkpoint: checkpoint[KEY].update(format=FORMAT + 1),
    "lacks state_dict": lambda checkpoint: checkpoint.pop("state_dict"),
    "lacks rist_choir.program": lambda checkpoint: checkpoint[KEY].pop("program"),
    "lacks rist_choir.config": lambda checkpoint: checkpoint[KEY].update(config=None),
    "unknown class builtins.print": lambda checkpoint: network(checkpoint).update(class_path="builtins.print"),
    "cannot build its network": lambda checkpoint: network(checkpoint)["init_args"].update(colour="red"),
    "does not fit": lambda checkpoint: checkpoint["state_dict"].popitem(),
    "not finite": lambda checkpoint: next(iter(checkpoint["state_dict"].values())).fill_(torch.inf),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_an_unusable_checkpoint_gets_one_line(cause, tmp_path):
    checkpoint = stored(EXPORTED)
    FAULTS[cause](checkpoint)
    torch.save(checkpoint, tmp_path / "bad.ckpt")
    with pytest.raises(InputError, match=rf"\A[^\n]*bad.ckpt[^\n]*{cause}[^\n]*\Z"):
        rist.load(tmp_path / "bad.ckpt")


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(place=st.integers(0, EXPORTED.stat().st_size - 1), cut=st.booleans())
def test_a_damaged_file_is_refused_or_gives_the_right_weights(place, cut, tmp_path_factory):
    content, path = bytearray(EXPORTED.read_bytes()), tmp_path_factory.getbasetemp() / "damaged.ckpt"
    content[place] ^= 0x10
    path.write_bytes(content[:place] if cut else content)
    try:
        weights = checkpoints.read_checkpoint(path)["state_dict"]
    except InputError as error:
        assert "damaged.ckpt" in str(error)
    else:
        torch.testing.assert_close(weights, stored(EXPORTED)["state_dict"], rtol=0, atol=0)


@pytest.mark.parametrize("where", ["network", "loss", "callbacks"])
def test_a_checkpoint_alone_never_causes_an_import(where, commands, rist_run, tmp_path, monkeypatch, capsys):
    (tmp_path / "unasked.py").write_text("class Thing: ...")
    monkeypatch.syspath_prepend(tmp_path)
    checkpoint = stored(last(rist_run))
    config = checkpoint[KEY]["config"]
    named = {"class_path": "unasked.Thing", "init_args": {}} if where == "network" else "unasked.Thing"
    config["trainer" if where == "callbacks" else "model"][where] = named
    torch.save(checkpoint, tmp_path / "theirs.ckpt")
    assert commands.exit_code("rist", "fit", "--ckpt_path", tmp_path / "theirs.ckpt") == 1
    assert "unasked.Thing: pass --import" in capsys.readouterr().err
    assert "unasked" not in sys.modules


def test_a_shipped_matcher_follows_the_shipped_orienter_and_its_export_is_whole(tmp_path, monkeypatch):
    referring, whole, models = tmp_path / "referring.ckpt", tmp_path / "whole.ckpt", tmp_path / "choir" / "models"
    assert main(["export", str(EXPORTED), str(referring), "--shipped", "orienter=cap"]) == 0
    assert not any("orienter" in name for name in stored(referring)["state_dict"])
    assert main(["export", str(referring), str(whole)]) == 0
    cap = load_orienter("cap").state_dict()
    torch.testing.assert_close(load_matcher(referring).orienter.network.state_dict(), cap, rtol=0, atol=0)

    models.mkdir(parents=True)
    header = {"format": FORMAT, "program": "choir", "config": {"model": {"network": PrincipalAxes().spec()}}}
    torch.save({"state_dict": {}, "global_step": 0, KEY: header}, models / "cap.ckpt")
    monkeypatch.setattr(checkpoints, "PACKAGES", tmp_path)
    assert isinstance(load_matcher(referring).orienter.network, PrincipalAxes)
    shutil.rmtree(models)
    torch.testing.assert_close(load_orienter(whole).state_dict(), cap, rtol=0, atol=0)


def test_only_a_frozen_part_can_be_replaced_by_a_name(rist_run, tmp_path, capsys):
    for source, reference, cause in (
        (best(rist_run), "orienter=cap", "no frozen part"),
        (EXPORTED, "orienter=hat", "hat"),
    ):
        assert main(["export", str(source), str(tmp_path / "out.ckpt"), "--shipped", reference]) == 1
        assert cause in capsys.readouterr().err


def test_an_export_can_default_to_other_data(commands, shapenetpart, tmp_path):
    (tmp_path / "caps.yaml").write_text(
        "extends: rist_oriented\ndata: {categories: [cap], augmentation: {mirror: true}}"
    )
    assert main(["export", str(EXPORTED), str(tmp_path / "out.ckpt"), "--data", str(tmp_path / "caps.yaml")]) == 0
    assert stored(tmp_path / "out.ckpt")[KEY]["config"]["data"]["augmentation"].keys() > {"mirror", "stretch"}
    flags = ["--data.root", shapenetpart, "--transfer.test_pairs=1"]
    assert "test/iou/cap" in metrics_of(commands.run("rist", "test", "--ckpt_path", tmp_path / "out.ckpt", *flags))
