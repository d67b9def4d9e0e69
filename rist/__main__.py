"""The `rist` command."""

import sys

from vncore.command import dispatch


def main(args: list[str] | None = None) -> int:
    own = {
        "match": ("rist.match_command", "match your own shapes, and carry labels and keypoints across"),
        "fit-pair": ("rist.fit_pair", "train an orienter and then a matcher behind it"),
    }
    return dispatch("rist", "Find which point of one 3D shape corresponds to which point of another.", own, args)


if __name__ == "__main__":
    sys.exit(main())
