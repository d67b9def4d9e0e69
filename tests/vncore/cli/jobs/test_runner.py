"""The runner, with a command that only copies text."""

import errno
import itertools
import json
import multiprocessing
import os
import random
import re
import shutil
import signal
import sys
import time
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pytest

from vncore.cli.job_options import add_job_options
from vncore.cli.jobs import JobRunner, Layout, Result, folder, workers
from vncore.errors import InputError
from vncore.viz import Card, Drawing, Report

DRAWING = Drawing(np.eye(3), np.eye(3)[None], {"plain": np.zeros((3, 3))})
forks = pytest.mark.skipif(sys.platform != "linux", reason="the run is killed in a forked process")


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(folder, "LOCK_WAIT", 0)
    monkeypatch.setattr(folder, "write_picture", lambda path, report, rows, drawings: path.write_text(str(rows)))
    Path("in/sub").mkdir(parents=True)
    for name in ("a", "b", "sub/c"):
        Path(f"in/{name}.ply").write_text(name)


def run(*args, setting="plain", before=lambda job: None, layout="rotations.json"):
    """The exit code, and the names that were worked on. Each word of an input also gets a companion file."""
    parser, worked = ArgumentParser(), []
    parser.add_argument("paths", nargs="+", type=Path)
    add_job_options(parser)
    options = parser.parse_args(["-o", "out", *args])

    def process(job, out):
        worked.append(job.key)
        before(job)
        text = job.path.read_text()
        if text.startswith("bad"):
            raise InputError(f"{job.path}: is {text}")
        for ending in ["", *(f".{word}" for word in text.split()[1:])]:
            (out / f"{job.name.name}{ending}").write_text(f"{setting} {text}")
        extra = job.path.with_suffix(".mtl")
        return Result({"text": f"{setting} {text}"}, Card(DRAWING, 0.5, "b" in text), (), [extra] * extra.exists())

    with JobRunner(options.paths, options, Layout(layout)) as runner:
        runner.plan({"setting": setting})
        return runner.run(process, Report("copy"), lambda out: (out / f"{layout}.shared").write_text(setting)), worked


def summary(out="out"):
    return json.loads(Path(out, "rotations.json").read_text())


def contents(root="out"):
    return {path.relative_to(root): path.is_file() and path.read_bytes() for path in Path(root).rglob("*")}


def page_states():
    rows = json.loads(re.search(r'id="data">(.*?)</script>', Path("out/report.html").read_text("utf-8"))[1])["rows"]
    return {row["name"]: row["state"] for row in rows}


def assert_no_entry_is_stale():
    for entry in summary()["shapes"] if Path("out/rotations.json").exists() else []:
        assert all(Path("out", name).read_text() == entry["text"] for name in entry["outputs"])


def assert_record_is_true():
    assert_no_entry_is_stale()
    listed = {Path("out", name) for entry in summary()["shapes"] for name in entry["outputs"]}
    assert listed == set(Path("out").rglob("*.ply*"))


def test_a_rerun_skips_what_is_done_and_keeps_earlier_entries(capsys):
    assert run("in") == (0, ["a.ply", "b.ply", "sub/c.ply"])
    before = contents()
    assert run("in") == run("in", "--overwrite") == (0, []) and contents() == before
    assert capsys.readouterr().out.splitlines()[-1].startswith("3 of 3 done (3 unchanged), 2 doubtful")
    Path("d.ply").write_text("d")
    assert run("d.ply") == (0, ["d.ply"])
    assert [entry["text"] for entry in summary()["shapes"]] == ["plain a", "plain b", "plain sub/c", "plain d"]
    assert page_states() == {"a.ply": "done", "b.ply": "doubtful", "sub/c.ply": "doubtful", "d.ply": "done"}


@pytest.mark.parametrize("changed", ["in/a.ply", "in/a.mtl"])
def test_a_changed_input_is_redone_only_with_overwrite(changed):
    Path("in/a.mtl").write_text("red")
    run("in")
    before = contents()
    Path(changed).write_text("A")
    with pytest.raises(InputError, match=r"a\.ply.*pass --overwrite"):
        run("in")
    assert contents() == before
    assert run("in", "--overwrite") == (0, ["a.ply"])


def test_a_replaced_result_takes_its_companions_along():
    Path("in/a.ply").write_text("a old both")
    run("in")
    Path("in/a.ply").write_text("a both new")
    run("in", "--overwrite")
    assert {path.name for path in Path("out").glob("a.*")} == {"a.ply", "a.ply.both", "a.ply.new"}
    assert_record_is_true()


def test_results_of_other_settings_say_so():
    run("in")
    with pytest.raises(InputError, match=r"other settings.*pass --overwrite"):
        run("in/a.ply", setting="bold")
    run("in/a.ply", "--overwrite", setting="bold")
    assert summary()["setting"] == Path("out/rotations.json.shared").read_text() == "bold"
    assert [entry.get("setting") for entry in summary()["shapes"]] == ["plain", "plain", None]


def test_a_deleted_result_leaves_the_record_or_is_made_again():
    run("in")
    Path("out/a.ply").unlink()
    assert run("in/b.ply") == (0, []) and "a.ply" not in page_states()
    assert_record_is_true()
    assert run("in") == (0, ["a.ply"])


def test_an_edited_result_is_never_lost(capsys):
    run("in")
    Path("out/a.ply").write_text("corrected")
    assert run("in") == (0, []) and Path("out/a.ply").read_text() == "corrected"
    assert run("in", "--overwrite") == (0, ["a.ply"]) and Path("out/a.ply.edited").read_text() == "corrected"
    assert capsys.readouterr().err.count("was edited") == 2


@pytest.mark.parametrize("name", ["a.ply", "a.ply.extra", "report.html", "rotations.json", "rotations.json.shared"])
def test_a_file_that_no_run_recorded_is_never_replaced(name):
    Path("in/a.ply").write_text("a extra")
    Path("out").mkdir()
    Path("out", name).write_text('{"shapes": "mine"}')
    if name.startswith("a."):
        assert run("in", "--overwrite")[0] == 1 and "never overwritten" in summary()["failed"][0]["error"]
        assert len(summary()["shapes"]) == 2 and len(list(Path("out").glob("a.*"))) == 1
    else:
        with pytest.raises(InputError, match="never overwritten"):
            run("in", "--overwrite")
        assert list(contents()) == [Path(name)]
    assert Path("out", name).read_text() == '{"shapes": "mine"}'


def test_two_results_cannot_share_a_file():
    Path("in/a.ply").write_text("a obj")
    Path("in/a.ply.obj").write_text("other")
    assert run("in")[0] == 1 and Path("out/a.ply.obj").read_text() == "plain a obj"


def test_a_folder_of_version_0_1_counts_through_its_summary():
    Path("out").mkdir()
    for name in ("out/a.ply", "out/a.ply.mtl", "out/z.ply", "out/report.html", "outside.ply"):
        Path(name).write_text("old")
    shapes = [
        {"input": "in/a.ply", "outputs": ["a.ply", "a.ply.mtl", "../outside.ply"], "text": "old"},
        {"input": "z.ply", "outputs": ["z.ply"], "text": "old"},
    ]
    Path("out/rotations.json").write_text(json.dumps({"setting": "plain", "shapes": shapes, "failed": []}))
    with pytest.raises(InputError, match="pass --overwrite"):
        run("in")
    assert run("in", "--overwrite")[0] == 0 and run("in") == (0, [])
    assert summary()["shapes"][0] == shapes[1] and Path("outside.ply").exists() and not Path("out/a.ply.mtl").exists()
    assert_record_is_true()


def test_another_commands_report_is_replaced_only_with_overwrite():
    run("in/a.ply")
    with pytest.raises(InputError, match="pass --overwrite"):
        run("in/b.ply", layout="matches.json")
    assert run("in/b.ply", "--overwrite", layout="matches.json")[0] == 0 and len(summary()["shapes"]) == 1


def test_matches_among_their_originals_are_not_inputs():
    Path("in/a.ply.colored.ply").write_text("result")
    shapes = [{"input": "a.ply", "outputs": ["a.ply.colored.ply"]}]
    Path("in/matches.json").write_text(json.dumps({"shapes": shapes, "failed": []}))
    assert run("in") == (0, ["a.ply", "b.ply", "sub/c.ply"])


def test_a_mistyped_path_does_not_take_over_an_entry():
    run("in")
    assert run("typo/a.ply")[0] == 1 and run("in/b.ply")[0] == 0
    assert {Path(entry["input"]).parts[0] for entry in summary()["shapes"]} == {"in"} and not summary()["failed"]


def test_equal_names_keep_their_numbers_in_any_order():
    Path("a.ply").write_text("second")
    assert run("in/a.ply", "a.ply") == (0, ["a.ply", "a-2.ply"])
    assert run("a.ply", "in/a.ply") == run("a.ply") == (0, [])


def test_a_busy_folder_is_refused():
    def second_run(job):
        with pytest.raises(InputError, match="another run is writing there"):
            run("in")

    assert run("in", before=second_run)[0] == 0
    assert_record_is_true()


def test_an_interrupted_run_says_what_it_did_not_reach():
    def interrupt(job):
        if job.key == "b.ply":
            assert [entry["input"] for entry in summary()["shapes"]] == [str(Path("in/a.ply"))]
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt, match="1 of 3 done"):
        run("in", before=interrupt)
    assert len(summary()["not_reached"]) == 2
    assert page_states() == {"a.ply": "done", "b.ply": "not reached", "sub/c.ply": "not reached"}
    assert run("in") == (0, ["b.ply", "sub/c.ply"])


def test_a_failure_of_every_file_is_said_once_and_leaves_the_page_when_mended(capsys):
    for path in Path("in").rglob("*.ply"):
        path.write_text("bad")
    assert run("in")[0] == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith("is bad (and the same for 2 more)") and set(page_states().values()) == {"failed"}
    Path("in/sub/c.ply").write_text("c")
    assert run("in")[0] == 1 and len(capsys.readouterr().err.splitlines()) == 2
    Path("in/a.ply").unlink()
    assert run("in/sub/c.ply")[0] == 0 and [entry["input"] for entry in summary()["failed"]] == [str(Path("in/b.ply"))]


def test_a_result_whose_input_has_gone_bad_stays_and_is_marked():
    run("in")
    Path("in/a.ply").write_text("bad")
    assert (
        run("in", "--overwrite")[0] == 1 and summary()["shapes"][0]["outdated"] and page_states()["a.ply"] == "failed"
    )
    assert_record_is_true()


def test_an_unforeseen_error_fails_one_file():
    assert run("in", before=lambda job: 1 / (job.key != "b.ply"))[0] == 1
    assert "ZeroDivisionError" in summary()["failed"][0]["error"] and len(summary()["shapes"]) == 2


@pytest.mark.parametrize("full_for", ["results", "page"])
def test_a_full_disk_ends_the_run_with_a_true_record(monkeypatch, full_for):
    def full(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill(job):
        if job.key == "b.ply":
            full() if full_for == "results" else patch.setattr(folder, "write_page", full)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="cannot write the results: No space left"):
        run("in", before=fill)
    assert_record_is_true()
    assert run("in") == (0, ["b.ply", "sub/c.ply"])


@pytest.mark.parametrize("platform", [sys.platform, "one without fork"])
def test_workers_give_the_same_bytes(monkeypatch, platform):
    for number in range(20):
        Path(f"in/{number}.ply").write_text("bad" if number == 7 else f"{number} extra")
    run("in", "--workers", "1", "-o", "alone")
    monkeypatch.setattr(workers, "CAN_FORK", platform == "linux")
    assert run("in", "--workers", "2")[0] == 1 and contents() == contents("alone")


@forks
def test_a_killed_worker_ends_the_run_with_one_line():
    with pytest.raises(InputError, match="a worker was killed"):
        run("in", "--workers", "2", before=lambda job: job.key == "b.ply" and os.kill(os.getpid(), signal.SIGKILL))
    assert_record_is_true()


def start(target):
    process = multiprocessing.get_context("fork").Process(target=target)
    process.start()
    return process


@forks
def test_a_kill_at_any_step_of_replacing_leaves_no_stale_entry_and_no_trace():
    shutil.rmtree("in/sub")
    Path("in/b.ply").rename("in/b.old")
    Path("in/a.ply").write_text("a old")
    run("in", "-o", "start")
    Path("in/a.ply").write_text("a new")
    Path("in/b.old").rename("in/b.ply")
    run("in", "-o", "unbroken")

    def die_at(step):
        steps, replace = itertools.count(), Path.replace
        Path.replace = lambda *paths: os._exit(9) if next(steps) == step else replace(*paths)
        run("in", "--overwrite")

    for step in itertools.count():
        shutil.rmtree("out", ignore_errors=True)
        shutil.copytree("start", "out")
        (process := start(lambda step=step: die_at(step))).join()
        assert_no_entry_is_stale()
        assert run("in", "--overwrite")[0] == 0 and contents() == contents("unbroken")
        if process.exitcode != 9:
            break
    assert process.exitcode == 0 and step > 10


@forks
def test_a_run_killed_at_random_moments_ends_like_an_unbroken_one(monkeypatch):
    monkeypatch.setattr(folder, "LOCK_WAIT", 60)
    for number in range(40):
        Path(f"in/{number}.ply").write_text(f"{number} extra")
    run("in", "-o", "unbroken")
    for pause in random.Random(0).sample(range(200), 6):
        process = start(lambda: run("in", "--workers", "2", before=lambda job: time.sleep(0.02)))
        time.sleep(pause / 1000)
        process.kill()
        process.join()
        assert_no_entry_is_stale()
    assert run("in")[0] == 0 and contents() == contents("unbroken")
