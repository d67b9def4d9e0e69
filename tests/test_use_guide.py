import re
import shlex
from importlib import import_module
from pathlib import Path

GUIDE = Path(__file__).parents[1] / "docs" / "use.md"


def test_the_examples_run_and_write_the_files_that_the_guide_lists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = GUIDE.read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, namespace)
        else:
            for program, *args in map(shlex.split, code.splitlines()):
                assert import_module(f"{program}.__main__").main(args) == 0
    listed = re.findall(r"`(new\.obj\.[\w.]+|matches\.json|source\.colored\.ply|report\.png)`", text)
    assert len(listed) > 6 and set(listed) <= {path.name for path in Path("matched").iterdir()}
