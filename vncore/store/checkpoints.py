"""Checkpoints: Lightning's dictionary, plus the entry `rist_choir` with the format, the program and the config.

They hold tensors and plain data only, and are always read with `weights_only=True`.
"""

from pathlib import Path
from typing import Any

import torch

from vncore.errors import InputError
from vncore.network import Network
from vncore.store.migrations import migrated_config

FORMAT = 2
KEY = "rist_choir"
PACKAGES = Path(__file__).resolve().parents[2]
DEFAULT_MODEL = "all"


def shipped_models(program: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((PACKAGES / program / "models").glob("*.ckpt"))}


def find_checkpoint(name_or_path: str | Path | None, program: str) -> Path:
    """The file for a shipped model's name or a path. `None` is the shipped model for all categories."""
    name_or_path = DEFAULT_MODEL if name_or_path is None else name_or_path
    path, shipped = Path(name_or_path).expanduser(), shipped_models(program)
    if isinstance(name_or_path, str) and name_or_path.lower() in shipped:
        return shipped[name_or_path.lower()]
    if not path.is_file():
        raise InputError(f"{name_or_path}: no such checkpoint file or shipped model ({', '.join(shipped)})")
    return path


def read_checkpoint(path: Path, program: str | None = None) -> dict[str, Any]:
    """The checkpoint at `path`, which must be `program`'s if one is named."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch raises many kinds, by where the file goes wrong
        raise InputError(f"{path}: not a rist-choir checkpoint (cut short, or holds more than weights)") from error
    if not isinstance(checkpoint, dict) or KEY not in checkpoint:
        raise InputError(f"{path}: not a rist-choir checkpoint (another program wrote it)")
    header = checkpoint[KEY]
    if header["format"] > FORMAT:
        raise InputError(f"{path}: checkpoint format {header['format']} needs a newer rist-choir")
    if program not in (None, header["program"]):
        raise InputError(f"{path}: a checkpoint of `{header['program']}`, not of `{program}`")
    if header["format"] == 1:
        header |= {"format": FORMAT, "config": migrated_config(header["config"])}
    return checkpoint


def network_weights(checkpoint: dict[str, Any], prefix: str = "network.") -> dict[str, torch.Tensor]:
    weights = checkpoint["state_dict"]
    return {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}


def restore_network(checkpoint: dict[str, Any], part: str | None = None) -> Network:
    """The checkpoint's network, or its frozen `part`, in eval mode. The caller's random stream is left as it was."""
    spec, prefix = checkpoint[KEY]["config"]["model"]["network"], "network."
    if part is not None:
        spec, prefix = spec["init_args"][part], f"network.{part}.network."
    with torch.random.fork_rng(devices=[]):
        network = Network.from_spec(spec)
    network.load_state_dict(network_weights(checkpoint, prefix))
    return network.eval()


def write_checkpoint(checkpoint: dict[str, Any], path: Path) -> None:
    """Replace `path` in one step, so that a run killed in the middle of a save keeps its last checkpoint."""
    if not all(value.isfinite().all() for value in checkpoint["state_dict"].values()):
        raise InputError(f"the weights are no longer finite, so {path} was left as it was; lower the learning rate")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    torch.save(checkpoint, partial)
    partial.replace(path)
