"""The `choir` command."""

import sys

from vncore.cli.dispatch import dispatch


def main(args: list[str] | None = None) -> int:
    own = {
        "orient": ("choir.commands.orient", "turn your own shapes upright"),
        "align": ("choir.commands.align", "give a collection of one kind one pose, with no model"),
    }
    return dispatch("choir", "Turn any 3D shape of a category into one canonical pose.", own, args)


if __name__ == "__main__":
    sys.exit(main())
