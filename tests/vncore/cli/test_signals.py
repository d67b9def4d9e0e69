"""Runs that a scheduler ends or requeues. SLURM is its environment variables and a stand-in for `scontrol`."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from callbacks.orientation import OrientationScorer
from tests.commands import ROOT, TWO_PROCESSES, last
from tests.toy import assert_same_weights, callback, stored

TERMINATED = 128 + signal.SIGTERM


@pytest.fixture
def slurm(monkeypatch, tmp_path):
    job = {"JOB_ID": 41, "JOB_NAME": "train", "NTASKS": 1, "PROCID": 0, "LOCALID": 0, "NODEID": 0}
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    (tmp_path / "scontrol").write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/called\n')
    (tmp_path / "scontrol").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))


def test_sigterm_saves_the_step_and_fails(commands, toy, capsys):
    handler = signal.getsignal(signal.SIGTERM)
    assert commands.exit_code(*toy, *callback("Signal", number=signal.SIGTERM.value, step=5)) == TERMINATED
    (folder,) = commands.folders()
    output = capsys.readouterr()
    assert f"stopped by SIGTERM; resume with --ckpt_path {last(folder)}" in output.err
    assert "Next:" not in output.out
    assert stored(last(folder))["global_step"] == 6
    assert signal.getsignal(signal.SIGTERM) == handler


def test_sigterm_ends_a_test_without_results(commands, shapenetpart, monkeypatch):
    monkeypatch.setattr(OrientationScorer, "score", lambda *_: os.kill(os.getpid(), signal.SIGTERM))
    assert commands.exit_code("choir", "test", "--config=baselines/pca", "--data.root", shapenetpart) == TERMINATED
    assert not list(commands.root.rglob("results.json"))


@pytest.mark.slow
def test_sigterm_to_one_of_two_processes_stops_both_at_one_step(commands, toy):
    args = commands.args(*toy, *TWO_PROCESSES, *callback("Signal", number=signal.SIGTERM.value, step=1, rank=1))
    result = subprocess.run([sys.executable, "-m", *args], cwd=ROOT, capture_output=True, text=True, timeout=300)
    # Lightning kills the first process if it outlives a failed one by a few seconds.
    assert result.returncode in (TERMINATED, -signal.SIGKILL), result.stderr
    (folder,) = commands.folders()
    assert stored(last(folder))["global_step"] == 2


def test_a_requeued_job_goes_on_and_no_other_job_takes_its_checkpoint(commands, toy, slurm, monkeypatch, tmp_path):
    job = [*toy, *callback("Signal", number=signal.SIGUSR1.value, step=5)]
    assert commands.exit_code(*job) == 128 + signal.SIGUSR1
    assert (tmp_path / "called").read_text() == "requeue 41\n"
    (folder,) = commands.folders()
    shutil.copy(last(folder), commands.root / "hpc_ckpt_1.ckpt")  # as an earlier release left it

    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    other_command = commands.run(*job, "--trainer.max_epochs=1")
    assert stored(last(other_command))["global_step"] == 4
    monkeypatch.setenv("SLURM_JOB_ID", "42")
    other_job = commands.run(*job)
    assert stored(last(folder))["global_step"] == 6

    monkeypatch.setenv("SLURM_JOB_ID", "41")
    assert commands.run(*job) is None
    assert_same_weights(last(folder), last(other_job))
