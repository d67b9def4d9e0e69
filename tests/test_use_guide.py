import json
import re
import shlex
from importlib import import_module
from pathlib import Path

from choir.commands.orient_choices import read_choices

DOCS = Path(__file__).parents[1] / "docs"


def keys_in_table(text, after):
    table = text[text.index(after) :].split("\n\n")[1]
    return {key for row in table.splitlines() for key in re.findall(r"`(\w+)`", row.split("|")[1])}


def test_the_examples_run_and_write_the_files_and_keys_that_the_guide_lists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = (DOCS / "use.md").read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, namespace)
        else:
            for program, *args in map(shlex.split, code.splitlines()):
                assert import_module(f"{program}.__main__").main(args) == 0
    listed = re.findall(r"`((?:upright|matched)/[\w.]+)`", text)
    assert len(listed) == 3 and all(Path(name).is_file() for name in listed)
    rotations, matches = (
        json.loads(Path(name).read_text()) for name in ("upright/rotations.json", "matched/matches.json")
    )
    assert rotations["shapes"][0].keys() == keys_in_table(text, "`rotations.json` has one entry")
    assert rotations.keys() & matches.keys() == {"model", *keys_in_table(text, "describe the whole folder")}


def test_the_example_of_a_file_of_choices_is_one(tmp_path):
    (example,) = re.findall(r"```json\n(.*?)```", (DOCS / "review.md").read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "choices.json").write_text(example)
    assert read_choices(tmp_path / "choices.json", "y")["chairs/a.ply"].rotation[2] == [-1, 0, 0]
