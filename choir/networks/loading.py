"""Trained orienters, without Lightning."""

from pathlib import Path

import choir.networks.baselines
import choir.networks.equivariant
import choir.networks.scored  # noqa: F401  (a checkpoint may only name networks that are imported)
from vncore.errors import InputError
from vncore.network import Frozen, Network
from vncore.protocols import Orienter
from vncore.store.checkpoints import KEY, find_checkpoint, read_checkpoint, restore_network


def load_orienter(name_or_path: str | Path | None = None) -> Network:
    """A shipped model by name, or the orienter in a checkpoint, in eval mode on the CPU.

    The checkpoint may also be that of a matcher or a segmenter with an orienter in front.
    """
    path = find_checkpoint(name_or_path, "choir")
    checkpoint = read_checkpoint(path)
    spec = checkpoint[KEY]["config"]["model"]["network"]
    if isinstance(spec["init_args"].get("orienter"), dict):
        return restore_network(checkpoint, part="orienter")
    if checkpoint[KEY]["program"] == "choir" and spec["class_path"] != "PartSegmenter":
        network = restore_network(checkpoint)
        if isinstance(network, Orienter):
            return network
    raise InputError(f"{path}: this checkpoint of `{checkpoint[KEY]['program']}` holds no orienter")


def frozen_orienter(orienter: str | Network) -> Frozen:
    """What a config may give as an orienter: a shipped model's name, a checkpoint's path, or a network."""
    network = load_orienter(orienter) if isinstance(orienter, str) else orienter
    if not isinstance(network, Orienter):
        raise InputError(f"{type(network).__name__} is not an orienter")
    return Frozen(network, loaded=isinstance(orienter, str))
