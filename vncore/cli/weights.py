"""The weights that a command starts from."""

from lightning.pytorch.utilities import rank_zero_info

from vncore.errors import InputError
from vncore.network import frozen_parts
from vncore.store import checkpoints
from vncore.training.module import Learner


def load_starting_weights(module: Learner, command: str, ckpt_path: str | None, init_from: str | None) -> None:
    network, source = module.network, ckpt_path or init_from
    parts = frozen_parts(network)
    if source is None:
        if command != "fit" and any(parameter.requires_grad for parameter in network.parameters()):
            raise InputError(f"{command} needs --ckpt_path: a checkpoint, or a shipped model's name")
        for name, part in parts.items():
            if not (part.loaded or part.thawed):
                raise InputError(f"model.network.{name} has no weights: give a checkpoint or a shipped model's name")
        return
    checkpoint = checkpoints.read_checkpoint(checkpoints.find_checkpoint(source, module.program), module.program)
    kept = [name for name, part in parts.items() if part.loaded and not (part.thawed and command == "fit")]
    if ckpt_path is None:
        for name, part in parts.items():
            if part.thawed and _shapes(part.network.state_dict()) != _shapes(
                checkpoints.network_weights(checkpoint, name)
            ):
                rank_zero_info(f"The {name} of {source} is of another kind, so this run's does not start from it")
                kept.append(name)
            elif part.thawed:
                part.loaded = True
    checkpoints.load_weights(network, checkpoint, kept=kept)


def _shapes(weights: dict) -> dict:
    return {name: value.shape for name, value in weights.items()}
