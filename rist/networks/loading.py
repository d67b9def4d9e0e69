"""Trained matchers, without Lightning."""

from pathlib import Path

from vncore.network import Network
from vncore.registry import register_package
from vncore.store.checkpoints import find_checkpoint, read_checkpoint, restore_network


def load_matcher(name_or_path: str | Path | None = None) -> Network:
    """A shipped model by name, or a checkpoint's network, in eval mode on the CPU."""
    register_package("choir.networks")
    register_package("rist.networks")
    return restore_network(read_checkpoint(find_checkpoint(name_or_path, "rist"), "rist"))
