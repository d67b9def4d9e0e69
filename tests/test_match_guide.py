import json
import re
import shlex
from pathlib import Path

import pytest

from rist.__main__ import main

GUIDE = Path(__file__).parents[1] / "docs" / "match.md"


@pytest.mark.slow
def test_the_examples_run_and_give_what_the_guide_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text, namespace = GUIDE.read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, namespace)
        else:
            assert all(main(shlex.split(line)[1:]) == 0 for line in code.splitlines())
    assert capsys.readouterr().out.splitlines()[-1] == str(Path("shapes/ring.obj"))
    chair, ring = json.loads(Path("labelled/matches.json").read_text())["shapes"]
    assert Path(chair["source"]).name == "tall.ply" and not chair["doubtful"]
    assert ring["doubtful"] and not ring["fits"]
    files, keys = (text[text.index(head) :].split("\n\n")[0] for head in ("| File |", "| Key |"))
    assert set(chair["outputs"]) == set(re.findall(r"^\| `(\S+)`", files, re.MULTILINE))
    assert chair.keys() == {key for row in keys.splitlines() for key in re.findall(r"`(\w+)`", row.split("|")[1])}
