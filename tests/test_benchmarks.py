import pytest

from benchmarks import __main__ as command
from benchmarks import first_gpu, measure


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Each piece of work runs once, on few points."""
    monkeypatch.setattr(command, "keep_freed_memory", lambda: None)
    monkeypatch.setattr(command, "bandwidth", lambda setting: 1e10)
    monkeypatch.setattr(measure.Setting, "points", lambda self, usual=0: 48)
    monkeypatch.setattr(
        measure.Setting, "measure", lambda self, work, warm=False: measure.Measurement(self.seconds(work), 0)
    )


def table_rows(capsys, *cases):
    assert command.main(["--device", "cpu", "--sizes", "small", "--clouds", "2", "--cases", *cases]) == 0
    return [line.strip("|").split("|") for line in capsys.readouterr().out.splitlines() if line.startswith("| ")][1:]


def test_cases_print_our_time_beside_the_literal_one(capsys):
    cases = "neighbors", "edge-conv", "chamfer", "emd", "choir-step", "segmenter-step", "rist-test", "choir-test"
    rows = table_rows(capsys, *cases)
    assert tuple(row[0].strip() for row in rows) == cases
    assert all(len(row) == 8 and row[2].endswith("s ") and row[4].endswith("s ") for row in rows)


@pytest.mark.slow
def test_every_feature_is_timed_from_python(capsys):
    cases = [name for name in command.CASES if name.endswith("-api")]
    assert [row[2].endswith("s ") for row in table_rows(capsys, *cases)] == [True] * len(cases)


@pytest.mark.slow
def test_a_command_is_timed_on_the_files_of_its_task(capsys):
    assert table_rows(capsys, "examples-command")[0][1].strip() == "2 shapes from 5 examples"


def test_the_first_gpu_report_outlives_a_crash_and_a_hang(tmp_path):
    plan = [
        first_gpu.Stage("hangs", ["-c", "import time; time.sleep(600)"], 0.2),
        first_gpu.Stage("crashes", ["-c", "raise SystemExit('no such kernel')"], 60),
        first_gpu.Stage("works", ["-c", "print('36 ms')"], 60),
    ]
    assert not first_gpu.first_gpu(plan, tmp_path / "report.md", on_gpu=False)
    report = (tmp_path / "report.md").read_text()
    for line in "hangs: OUT OF TIME", "crashes: FAILED", "no such kernel", "works: passed", "\n36 ms\n":
        assert line in report


def test_the_first_gpu_run_fits_in_8_minutes_and_names_real_cases():
    checks, *cases = plan = first_gpu.stages([])
    assert sum(stage.seconds for stage in plan) < 8 * 60
    assert (first_gpu.ROOT / checks.arguments[-1]).is_file()
    assert [command.parse(stage.arguments[2:]).cases for stage in cases] == [
        ["rist-step"],
        ["rist-test"],
        ["choir-step"],
        ["follow"],
    ]
