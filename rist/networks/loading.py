"""Trained matchers, without Lightning."""

from pathlib import Path

import rist.networks.baselines
import rist.networks.equivariant
import rist.networks.oriented  # noqa: F401  (a checkpoint may only name networks that are imported)
from vncore.network import Network
from vncore.store.checkpoints import find_checkpoint, read_checkpoint, restore_network


def load_matcher(name_or_path: str | Path | None = None) -> Network:
    """A shipped model by name, or a checkpoint's network, in eval mode on the CPU."""
    return restore_network(read_checkpoint(find_checkpoint(name_or_path, "rist"), "rist"))
