"""The commands and examples of today's guides and of the released ones, shortened to a few steps."""

import re
import shlex
import shutil
import sys

import pytest

import choir
from tests import tiny_data
from tests.commands import BRIEF, MAINS, ROOT, Commands, best, metrics_of
from tests.sweeps import sweep
from vncore.cli import stages
from vncore.cli.configs import find_config

DOCS, RELEASED = ROOT / "docs", ROOT / "tests" / "released_docs"
GUIDES = [DOCS / "train.md", DOCS / "papers.md", DOCS / "runs.md", RELEASED / "training.md"]
SHIPPED_CONFIG = re.compile(r"\w+ fit --config [\w/]+")
RELEASED_FLAGS = {
    "rist match": "--labels --keypoints --vote --model --output --overwrite",
    "choir orient": "--up --model --output --overwrite",
    "rist fit": "--monitor --wandb --wandb_project --seed_everything --model.compile --trainer.deterministic "
    "--data.seed --data.test_shapes --data.rotate_test --data.rotate_train --transfer.cut --transfer.noise "
    "--transfer.val_pairs",
    "choir test": "--orientation.symmetries",
    "rist fit --model.network.help Rist": "channels",
    "choir fit --model.network.help PartSegmenter": "orienter trunk",
}


def blocks(page, language):
    return re.findall(rf"^```({language})\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def lines(page):
    return [line for _, code in blocks(page, "sh") for line in code.replace("\\\n", "").splitlines()]


@pytest.fixture(autouse=True)
def in_a_users_folder(tmp_path, monkeypatch, no_pictures):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(stages, "run_stage", lambda program, args, root: Commands(root).run(program, *args))
    yield
    sys.modules.pop("my_network", None)


LINES = dict.fromkeys(line for page in GUIDES for line in lines(page))
QUICK_LINES = [line for line in LINES if "RUN" in line or SHIPPED_CONFIG.fullmatch(line)]


@pytest.mark.parametrize("line", sweep(LINES, *QUICK_LINES))
def test_guide_command(line, commands, shapenetpart, keypointnet, rist_run, tmp_path):
    if SHIPPED_CONFIG.fullmatch(line):  # test_configs.py trains each one
        assert find_config(line.split()[-1]).is_file()
        return
    if "my_shapes" in line:
        tiny_data.write_folder(tmp_path / "my_shapes", ["bracket"], labels=False, keypoints=False)
    if "RUN" in line:
        shutil.copytree(rist_run, tmp_path / "RUN")
    if "BASE_CKPT" in line:
        flags = ["--data.root", shapenetpart, "--data.categories=[cap]", "--trainer.limit_val_batches=0"]
        shutil.copy(best(commands.run("choir", "fit", "--config=models/choir_base", *BRIEF, *flags)), "BASE_CKPT")
    words = [{"SHAPENETPART": shapenetpart, "KEYPOINTNET": keypointnet}.get(word, word) for word in shlex.split(line)]
    if "--data.root" not in words and "RUN" not in line:
        words += ["--data.root", shapenetpart, *([] if "--each" in words else ["--data.categories=[cap]"])]
    words += ["--transfer.test_pairs=1", "--trainer.limit_val_batches=0"] if words[1] == "compare" else []
    folder = commands.run(*words, *BRIEF, "--trainer.precision=32") or tmp_path / "RUN"
    assert metrics_of(folder) if words[1] == "test" else list(folder.rglob("best.ckpt"))


@pytest.mark.parametrize("page", [DOCS / "extend.md", RELEASED / "extend.md"], ids=["today", "released"])
def test_a_users_own_network_trains_and_loads(page, commands, shapenetpart, tmp_path):
    (_, network), *examples = blocks(page, "python")
    (tmp_path / "my_network.py").write_text(network)
    train, *uses = map(shlex.split, lines(page))
    data = ["--data.dataset=shapenetpart", "--data.root", shapenetpart]
    shutil.move(commands.run(*train, *BRIEF, *data), "RUN")
    cloud = tiny_data.tiny_shape("chair", "probe", 128).points
    assert choir.load("RUN/checkpoints/best.ckpt").orient(cloud).rotation.shape == (3, 3)
    (tmp_path / "scan.xyz").write_text("\n".join(" ".join(map(str, point)) for point in cloud))
    for program, *args in uses:
        assert MAINS[program](args) == 0
    namespace = {}
    for _, code in examples:
        exec(code, namespace)


def test_the_released_examples_of_using_a_model_run(rist_run):
    namespace = {}
    for language, code in blocks(RELEASED / "use.md", "python|sh"):
        if language == "python":
            exec(code, namespace)
        else:
            assert all(MAINS[program](args) == 0 for program, *args in map(shlex.split, code.splitlines()))
    assert MAINS["rist"](["export", str(best(rist_run)), "small.ckpt"]) == 0


def test_the_released_configs_and_modules_are_still_there():
    from vncore.batches import Batch
    from vncore.precision import full_precision
    from vncore.protocols import Code, Correspondence, Matcher, Orientation, Orienter, Segmenter

    assert all([Batch, full_precision, Code, Correspondence, Matcher, Orientation, Orienter, Segmenter])
    assert all(find_config(name).is_file() for name in (RELEASED / "configs.txt").read_text().split())


@pytest.mark.parametrize("command", RELEASED_FLAGS)
def test_the_released_flags_are_still_there(command, capsys):
    program, *args = command.split()
    with pytest.raises(SystemExit, match="0"):
        MAINS[program](args if ".help" in command else [*args, "--help"])
    shown = capsys.readouterr().out
    assert [flag for flag in RELEASED_FLAGS[command].split() if flag not in shown] == []
