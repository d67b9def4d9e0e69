"""`compare`: train and test a set of configs, and print our scores beside those that each config says were reported."""

import argparse
import json
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.markup import escape
from rich.table import Table

from vncore.cli import stages
from vncore.cli.configs import SHIPPED, find_config, merged, read_config_chain
from vncore.errors import InputError
from vncore.io.atomic import writing_atomically
from vncore.store.results import read_results
from vncore.training.run_folder import BEST, create_run_folder

_HEADLINES = ("iou", "pck@0.05", "pck_auc", "stability", "consistency", "class_miou", "instance_miou")
_SAME_EXPERIMENT = (
    *("--data.root", "--data.num_workers", "--data.seed", "--seed_everything", "--name", "--import", "--device"),
    *("--wandb", "--wandb_project", "--model.compile", "--trainer.accelerator", "--trainer.strategy"),
    *("--trainer.enable_progress_bar", "--trainer.log_every_n_steps"),
)
"""Any other flag may shorten a run or change its result."""
_TABLE_WIDTH = 200  # folders are not cut short, whatever the terminal


@dataclass
class Row:
    config: str
    category: str
    metric: str
    ours: float
    """The mean over the seeds."""
    spread: float | None
    """Their sample standard deviation."""
    paper: float | None
    values: list[float]
    folders: list[str]
    """Each seed's run, inside the comparison's folder."""
    changed_by: list[str]
    """The flags by which the runs depart from their config."""


def compare(program: str, args: list[str]) -> int:
    epilog = "Other flags, such as --data.root, go to every `fit` and `test`."
    parser = argparse.ArgumentParser(f"{program} compare", description=__doc__, epilog=epilog, allow_abbrev=False)
    parser.add_argument("configs", nargs="+", help="paths, shipped names, or patterns such as 'paper/rist_loss_*'")
    parser.add_argument("--each", nargs="+", default=[None], metavar="CATEGORY", help="one run for each category")
    parser.add_argument("--seeds", nargs="+", type=int, metavar="N", help="how many seeds to train with, or a list")
    parser.add_argument("--trainer.default_root_dir", dest="root", type=Path, default=Path("runs"))
    options, flags = parser.parse_known_args(args)
    stages.require_one_process("compare")
    seeds = _seeds(options.seeds)
    paths = []
    for name in options.configs:
        paths += ("*" in name and sorted(SHIPPED.glob(f"{name}.yaml"))) or [find_config(name)]
    chains = {path: read_config_chain(path) for path in paths}
    changes = [
        flag
        for flag in (each.partition("=")[0] for each in flags if each.startswith("--"))
        if flag not in _SAME_EXPERIMENT
    ]
    folder, rows = create_run_folder(options.root.expanduser(), "compare"), []
    for path, chain in chains.items():
        for category in options.each:
            chosen = [*flags, *([f"--data.categories={json.dumps([category])}"] if category else [])]
            runs = _runs(program, path, chain, chosen, seeds, folder)
            # A variant does not inherit the figures of the config that it extends.
            rows += _rows(_config_name(path), runs, chain[-1].get("reported") or {}, changes)
            with writing_atomically(folder / "comparison.json") as scratch:
                scratch.write_text(json.dumps([asdict(row) for row in rows], indent=2) + "\n")
    _print(rows)
    print(f"Results: {folder / 'comparison.json'}")
    return 0


def _seeds(given: list[int] | None) -> list[int] | None:
    seeds = list(range(given[0])) if given and len(given) == 1 else given
    if seeds is not None and (not seeds or min(seeds) < 0 or len(set(seeds)) < len(seeds)):
        raise InputError("--seeds takes a positive count, or a list of different seeds from 0 up")
    return seeds


def _runs(
    program: str, config: Path, chain: list[dict[str, Any]], flags: list[str], seeds: list[int] | None, root: Path
) -> dict[str, dict[str, Any]]:
    """The test results by the name of the run's folder. Every seed is tested on the same rotations."""
    settings = merged(chain)
    if not settings.get("model", {}).get("loss"):  # a baseline has nothing to train or to seed
        tested = stages.run_stage(program, ["test", "--config", str(config), *flags], root)
        return {tested.name: read_results(tested)}
    test_seed = settings.get("data", {}).get("seed", 0)
    runs = {}
    for seeding in [[f"--seed_everything={seed}", f"--data.seed={seed}"] for seed in seeds] if seeds else [[]]:
        trained = stages.run_stage(program, ["fit", "--config", str(config), *flags, *seeding], root)
        test = ["test", "--ckpt_path", str(trained / BEST), f"--data.seed={test_seed}", *flags]
        runs[trained.name] = read_results(stages.run_stage(program, test, root))
    return runs


def _rows(config: str, runs: dict[str, dict[str, Any]], reported: dict[str, float], changes: list[str]) -> list[Row]:
    first = next(iter(runs.values()))
    categories = [name for name, count in first["data"]["shapes"].items() if count]
    shown = [key for key in reported if key in first["metrics"]] or [f"test/{name}" for name in _HEADLINES]
    rows = []
    for key in filter(first["metrics"].__contains__, shown):
        values = [results["metrics"][key] for results in runs.values()]
        spread = statistics.stdev(values) if len(values) > 1 else None
        category = "".join(key.split("/", 2)[2:]) or ", ".join(categories)
        rows.append(
            Row(config, category, key, statistics.fmean(values), spread, reported.get(key), values, [*runs], changes)
        )
    return rows


def _config_name(path: Path) -> str:
    return path.relative_to(SHIPPED).with_suffix("").as_posix() if path.is_relative_to(SHIPPED) else str(path)


def _print(rows: list[Row]) -> None:
    table = Table("config", "category", "metric", "ours", "paper", "folder")
    for row in rows:
        ours = f"{row.ours:.2f}" + ("" if row.spread is None else f" ± {row.spread:.2f}") + " *" * bool(row.changed_by)
        paper = "" if row.paper is None else f"{row.paper:.2f}"
        table.add_row(*map(escape, (row.config, row.category, row.metric, ours, paper, "\n".join(row.folders))))
    Console(width=_TABLE_WIDTH).print(table)
    if rows and rows[0].changed_by:
        print(f"* Shortened or changed by {', '.join(rows[0].changed_by)}: not the experiment of the paper's figure.")
