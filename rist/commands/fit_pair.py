"""`rist fit-pair`: train an orienter, and then a matcher behind it, on shapes that are aligned with each other."""

import argparse
from pathlib import Path

from vncore.cli import stages


def main(args: list[str]) -> int:
    epilog = "Other flags, such as --data.root, --data.categories and --init_from all, go to both `fit` commands."
    parser = argparse.ArgumentParser("rist fit-pair", description=__doc__, epilog=epilog, allow_abbrev=False)
    parser.add_argument("--orienter_config", default="choir_scored")
    parser.add_argument("--matcher_config", default="rist_oriented")
    parser.add_argument("--trainer.default_root_dir", dest="root", type=Path, default=Path("runs"))
    options, flags = parser.parse_known_args(args)
    folder = stages.create_run_folder(options.root, "pair")
    orienter = stages.fit("choir", options.orienter_config, flags, folder)
    matcher = stages.fit("rist", options.matcher_config, [*flags, f"--model.network.orienter={orienter}"], folder)
    print(f"Both networks are in this checkpoint, for `rist match` and `choir orient` alike:\n--model {matcher}")
    return 0
