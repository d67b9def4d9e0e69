"""The `rist` command."""

import sys

from vncore.cli.dispatch import dispatch


def main(args: list[str] | None = None) -> int:
    own = {
        "match": ("rist.commands.match", "match your own shapes, and label them from one example or several"),
        "suggest": ("rist.commands.suggest", "list the shapes of a collection that are most worth labelling"),
        "fit-pair": ("rist.commands.fit_pair", "train an orienter and a matcher on your own shapes, in any pose"),
    }
    return dispatch("rist", "Find which point of one 3D shape corresponds to which point of another.", own, args)


if __name__ == "__main__":
    sys.exit(main())
