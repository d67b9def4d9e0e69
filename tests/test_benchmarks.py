import pytest

from benchmarks import __main__ as command
from benchmarks import measure, usage


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Each piece of work runs once, on few points."""
    monkeypatch.setattr(command, "keep_freed_memory", lambda: None)
    monkeypatch.setattr(command, "bandwidth", lambda setting: 1e10)
    monkeypatch.setattr(measure.Setting, "points", lambda self, usual=0: 48)
    monkeypatch.setattr(measure.Setting, "measure", lambda self, work: measure.Measurement(self.seconds(work), 0))


def table_rows(capsys, *cases):
    assert command.main(["--device", "cpu", "--sizes", "small", "--clouds", "2", "--cases", *cases]) == 0
    return [line.strip("|").split("|") for line in capsys.readouterr().out.splitlines() if line.startswith("| ")][1:]


def test_cases_print_our_time_beside_the_literal_one(capsys):
    cases = "neighbors", "edge-conv", "chamfer", "emd", "choir-step", "segmenter-step", "rist-test", "choir-test"
    rows = table_rows(capsys, *cases)
    assert tuple(row[0].strip() for row in rows) == cases
    assert all(len(row) == 8 and row[2].endswith("s ") and row[4].endswith("s ") for row in rows)


def test_a_missing_shipped_model_skips_its_case(capsys, monkeypatch):
    monkeypatch.setattr(usage, "shipped_models", lambda program: {})
    assert "skipped" in table_rows(capsys, "match-api")[0][1]
