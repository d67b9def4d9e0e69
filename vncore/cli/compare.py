"""`compare`: train and test a set of configs, and print our scores beside those that each config says were reported."""

import argparse
import json
from pathlib import Path

from rich.console import Console
from rich.markup import escape
from rich.table import Table

from vncore.cli import stages
from vncore.cli.configs import SHIPPED, find_config, read_config_chain

_HEADLINES = ("iou", "pck@0.05", "pck_auc", "stability", "consistency", "class_miou", "instance_miou")


def compare(program: str, args: list[str]) -> int:
    epilog = "Other flags, such as --data.root, go to every `fit` and `test`."
    parser = argparse.ArgumentParser(f"{program} compare", description=__doc__, epilog=epilog, allow_abbrev=False)
    parser.add_argument("configs", nargs="+", help="paths, shipped names, or patterns such as 'paper/rist_loss_*'")
    parser.add_argument("--each", nargs="+", default=[None], metavar="CATEGORY", help="one run for each category")
    parser.add_argument("--trainer.default_root_dir", dest="root", type=Path, default=Path("runs"))
    options, flags = parser.parse_known_args(args)
    paths = []
    for name in options.configs:
        paths += ("*" in name and sorted(SHIPPED.glob(f"{name}.yaml"))) or [find_config(name)]
    chains = {path: read_config_chain(path) for path in paths}
    folder, rows = stages.create_run_folder(options.root, "compare"), []
    for path, chain in chains.items():
        for category in options.each:
            chosen = [*flags, *([f"--data.categories={json.dumps([category])}"] if category else [])]
            trainable = any(config.get("model", {}).get("loss") for config in chain)
            source = (
                ["--ckpt_path", stages.fit(program, str(path), chosen, folder)] if trainable else ["--config", path]
            )
            metrics = stages.score(program, [*map(str, source)], chosen, folder)
            # A variant does not inherit the figures of the config that it extends.
            reported = chain[-1].get("reported", {})
            shown = [key for key in reported if key in metrics] or [f"test/{name}" for name in _HEADLINES]
            rows += [(path.stem, key, metrics[key], reported.get(key)) for key in shown if key in metrics]
            columns = ("config", "metric", "ours", "paper")
            (folder / "comparison.json").write_text(json.dumps([dict(zip(columns, row, strict=True)) for row in rows]))
    table = Table("config", "metric", "ours", "paper")
    for config, key, ours, paper in rows:
        table.add_row(escape(config), escape(key), f"{ours:.2f}", "" if paper is None else f"{paper:.2f}")
    Console().print(table)
    print(f"Results: {folder / 'comparison.json'}")
    return 0
