"""Trained orienters, without Lightning."""

from pathlib import Path

from vncore.errors import InputError
from vncore.network import Frozen, Network
from vncore.protocols import Orienter
from vncore.registry import register_package
from vncore.store.checkpoints import KEY, find_checkpoint, network_spec, read_checkpoint, restore_network


def load_orienter(name_or_path: str | Path | None = None) -> Network:
    """A shipped model by name, or the orienter in a checkpoint, in eval mode on the CPU.

    The checkpoint may also be that of a matcher or a segmenter with an orienter in front.
    """
    register_package("choir.networks")
    path = find_checkpoint(name_or_path, "choir")
    checkpoint = read_checkpoint(path)
    if checkpoint[KEY]["program"] == "choir" and isinstance(network := restore_network(checkpoint), Orienter):
        return network
    if isinstance(network_spec(checkpoint)["init_args"].get("orienter"), dict):
        return restore_network(checkpoint, part="orienter")
    raise InputError(f"{path}: this checkpoint of `{checkpoint[KEY]['program']}` holds no orienter")


def frozen_orienter(orienter: str | Network) -> Frozen:
    """What a config may give as an orienter: a shipped model's name, a checkpoint's path, or a network."""
    network = load_orienter(orienter) if isinstance(orienter, str) else orienter
    if not isinstance(network, Orienter):
        raise InputError(f"{type(network).__name__} is not an orienter")
    return Frozen(network, loaded=isinstance(orienter, str))
