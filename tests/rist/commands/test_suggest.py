from pathlib import Path

import numpy as np
import pytest

import rist
from rist.__main__ import main
from tests.tiny_data import tiny_shape
from tests.user_shapes import TURN, SkewAxes


@pytest.fixture(autouse=True)
def collection(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(rist, "load", lambda name, device: rist.MatchModel(SkewAxes(), device))
    Path("shapes").mkdir()
    for kind, count in (("chair", 5), ("airplane", 3)):
        for number in range(count):
            points = tiny_shape(kind, str(number), 400).points
            np.save(f"shapes/{kind}_{number}.npy", points @ np.linalg.matrix_power(TURN, number))


def suggested(capsys, *args, code=0):
    assert main(["suggest", "shapes", *args]) == code
    output = capsys.readouterr()
    return [Path(line).name for line in output.out.splitlines()], output.err


def test_the_choice_covers_each_kind_and_repeats_nothing(capsys):
    names, _ = suggested(capsys, "--count", "8")
    assert [name.split("_")[0] for name in names[:2]] == ["chair", "airplane"] and len(set(names)) == 8
    assert suggested(capsys, "--count", "2")[0] == names[:2]


def test_what_is_labelled_counts_as_covered(capsys):
    Path("shapes/chair_0.labels.txt").write_text("seat\n" * 400)
    names, _ = suggested(capsys, "--count", "7")
    assert names[0].startswith("airplane") and "chair_0.npy" not in names
    assert "cannot suggest 8 of 7" in suggested(capsys, "--count", "8", code=1)[1]
    Path("done").mkdir()
    for path in list(Path("shapes").glob("chair_0.*")):
        path.rename(Path("done", path.name))
    assert suggested(capsys, "--count", "7", "--examples", "done")[0] == names


def test_a_bad_file_is_named_and_the_rest_go_on(capsys):
    Path("shapes/broken.ply").write_text("ply")
    names, errors = suggested(capsys, "--count", "2", code=1)
    assert len(names) == 2 and "broken.ply" in errors
    assert "fewer than --count 20" in suggested(capsys, "--count", "20", code=1)[1]
