"""The commands of the guides, shortened to a few steps."""

import re
import shlex
from pathlib import Path

import pytest

from tests import tiny_data
from tests.commands import BRIEF

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize(
    "line", [line for page in ("train.md", "papers.md", "extend.md") for line in blocks(page, "sh")]
)
def test_guide_command_trains(line, commands, shapenetpart, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_network.py").write_text(*blocks("extend.md", "python"))
    tiny_data.write_folder(tmp_path / "my_shapes", ["bracket"], labels=False, keypoints=False)
    data = ["--data.root", shapenetpart] if "paper/" in line else []
    folder = commands.run(*shlex.split(line), *BRIEF, *data)
    assert list(folder.rglob("best.ckpt"))
