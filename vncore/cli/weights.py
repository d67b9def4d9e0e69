"""The weights that a command starts from."""

from lightning.pytorch.utilities import rank_zero_info
from torch import Tensor

from vncore.errors import InputError
from vncore.network import frozen_parts
from vncore.store import checkpoints
from vncore.store.checkpoints import Checkpoint
from vncore.training.module import Learner


def take_weights(module: Learner, checkpoint: Checkpoint, fitting: bool) -> None:
    """For `--ckpt_path`. A frozen part that was chosen by name keeps its own weights."""
    parts = frozen_parts(module.network).items()
    kept = [name for name, part in parts if part.loaded and not (fitting and part.thawed)]
    checkpoints.load_weights(module.network, checkpoint, kept=kept)
    module.origin = checkpoints.origin_of(checkpoint)


def start_from(module: Learner, checkpoint: Checkpoint) -> None:
    """For `--init_from`. A thawed part starts from the checkpoint's too, if that is of its kind."""
    kept = []
    for name, part in frozen_parts(module.network).items():
        if part.thawed and _shapes(part.network.state_dict()) == _shapes(checkpoints.network_weights(checkpoint, name)):
            part.loaded = True
        elif part.thawed or part.loaded:
            kept.append(name)
            if part.thawed:
                rank_zero_info(f"The {name} of --init_from is of another kind, so this run's does not start from it")
    checkpoints.load_weights(module.network, checkpoint, kept=kept)
    module.origin = checkpoints.origin_of(checkpoint)


def refuse_random_weights(module: Learner, command: str) -> None:
    """Without a checkpoint, only a baseline can be scored, and only a loaded part can be trained behind."""
    for name, part in frozen_parts(module.network).items():
        if not (part.loaded or part.thawed):
            raise InputError(f"model.network.{name} has no weights: give a checkpoint or a shipped model's name")
    if command != "fit" and any(parameter.requires_grad for parameter in module.network.parameters()):
        raise InputError(f"{command} needs --ckpt_path: a checkpoint, or a shipped model's name")


def _shapes(weights: dict[str, Tensor]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(value.shape) for name, value in weights.items()}
