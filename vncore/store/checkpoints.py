"""Checkpoints: Lightning's dictionary, plus the entry `rist_choir` with the format, the program and the config.

They hold tensors and plain data only, and are always read with `weights_only=True`.
"""

import hashlib
import io
import zipfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from vncore.errors import InputError, one_line
from vncore.io.atomic import writing_atomically
from vncore.network import Network, frozen_parts, keep_parts
from vncore.store.migrations import FORMAT, KEY, migrate_checkpoint

Checkpoint = dict[str, Any]

ORIGIN = "origin"
"""The entry that reading adds: the file's `path` and `sha256`, and the hashes of the `shipped_parts` that it names."""
PACKAGES = Path(__file__).resolve().parents[2]
DEFAULT_MODEL = "all"
_PARTS_PROGRAM = "choir"  # frozen parts are orienters
_REQUIRED = (
    (("state_dict",), dict),
    (("global_step",), int),
    ((KEY, "format"), int),
    ((KEY, "program"), str),
    ((KEY, "config", "model", "network", "class_path"), str),
    ((KEY, "config", "model", "network", "init_args"), dict),
)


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


def read_checkpoint(path: Path, program: str | None = None) -> Checkpoint:
    """The checkpoint at `path`, complete and in today's format. It must be `program`'s if one is named."""
    content = path.read_bytes()
    return accept(_unpacked(content, path), path, program, content)


def accept(checkpoint: Any, path: Path, program: str | None, content: bytes | None) -> Checkpoint:
    """Check and complete, in place, what was loaded from `path`. `content` is that file's, where it is known."""
    _require_complete(checkpoint, path)
    if program not in (None, checkpoint[KEY]["program"]):
        raise InputError(f"{path}: a checkpoint of `{checkpoint[KEY]['program']}`, not of `{program}`")
    checkpoint[ORIGIN] = {"path": str(path), "sha256": content and hashlib.sha256(content).hexdigest()}
    try:
        migrate_checkpoint(checkpoint)
        _copy_in_shipped_parts(checkpoint)
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{path}: the checkpoint is incomplete ({one_line(error)})") from error
    return checkpoint


def _copy_in_shipped_parts(checkpoint: Checkpoint) -> None:
    for part, name in checkpoint[KEY].pop("shipped_parts", {}).items():
        shipped = read_checkpoint(find_checkpoint(name, _PARTS_PROGRAM), _PARTS_PROGRAM)
        arguments, key = _holder_of(checkpoint, part)
        arguments[key] = network_spec(shipped)
        checkpoint["state_dict"] |= {_prefix(part) + own: value for own, value in network_weights(shipped).items()}
        checkpoint[ORIGIN].setdefault("shipped_parts", {})[name] = shipped[ORIGIN]["sha256"]


def refer_to_shipped(checkpoint: Checkpoint, part: str, name: str) -> None:
    """Replace a frozen part, such as `orienter` or `specialists.chair`, by the name of a shipped orienter."""
    if name not in shipped_models(_PARTS_PROGRAM):
        raise InputError(f"{name}: no such shipped orienter ({', '.join(shipped_models(_PARTS_PROGRAM))})")
    if not network_weights(checkpoint, part):
        raise InputError(f"the checkpoint's network has no frozen part {part!r}")
    arguments, key = _holder_of(checkpoint, part)
    arguments[key] = name
    weights = checkpoint["state_dict"]
    checkpoint["state_dict"] = {own: value for own, value in weights.items() if not own.startswith(_prefix(part))}
    checkpoint[KEY].setdefault("shipped_parts", {})[part] = name


def origin_of(checkpoint: Checkpoint) -> dict[str, Any]:
    """Which weights these are, and the rule that picked them, if one did."""
    selection = checkpoint[KEY].get("selection")
    rule = selection and {key: selection[key] for key in ("metric", "higher_is_better", "uses_labels")}
    return checkpoint[ORIGIN] | {"step": checkpoint["global_step"], "selected_by": rule}


def network_spec(checkpoint: Checkpoint) -> dict[str, Any]:
    return checkpoint[KEY]["config"]["model"]["network"]


def network_weights(checkpoint: Checkpoint, part: str | None = None) -> dict[str, Tensor]:
    weights, prefix = checkpoint["state_dict"], _prefix(part)
    return {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}


def restore_network(checkpoint: Checkpoint, part: str | None = None) -> Network:
    """The checkpoint's network, or its frozen `part`, in eval mode. The caller's random stream is left as it was."""
    spec = network_spec(checkpoint)
    if part is not None:
        arguments, key = _holder_of(checkpoint, part)
        spec = arguments[key]
    try:
        with torch.random.fork_rng(devices=[]):
            network = Network.from_spec(spec)
    except (TypeError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(f"{checkpoint[ORIGIN]['path']}: cannot build its network: {one_line(error)}") from error
    load_weights(network, checkpoint, part)
    return network.eval()


def load_weights(
    network: Network,
    checkpoint: Checkpoint,
    part: str | None = None,
    kept: list[str] | None = None,
    strict: bool = True,
) -> None:
    """The frozen parts `kept` keep their weights: by default those that were chosen by name and brought their own."""
    kept = [name for name, frozen in frozen_parts(network).items() if frozen.loaded] if kept is None else kept
    try:
        network.load_state_dict(keep_parts(network, network_weights(checkpoint, part), kept), strict)
    except RuntimeError as error:
        raise InputError(f"{checkpoint[ORIGIN]['path']} does not fit the network: {one_line(error)}") from error


def write_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    """Replace `path` in one step, so that a run killed in the middle of a save keeps its last checkpoint."""
    if not _is_finite(checkpoint):
        raise InputError(f"the weights are no longer finite, so {path} was left as it was; lower the learning rate")
    # Given a path, torch would write its name into the archive, and would hide a full disk's error.
    packed = io.BytesIO()
    torch.save({key: value for key, value in checkpoint.items() if key != ORIGIN}, packed)
    with writing_atomically(path) as scratch:
        scratch.write_bytes(packed.getbuffer())


def _unpacked(content: bytes, path: Path) -> Any:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            damaged = archive.testzip()  # torch does not compare the checksums
        checkpoint = None if damaged else torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except Exception as error:  # there are many kinds, by where the file goes wrong
        raise InputError(f"{path}: not a rist-choir checkpoint (cut short, or holds more than weights)") from error
    if damaged:
        raise InputError(f"{path}: the checkpoint is damaged (a checksum is wrong); copy it again")
    return checkpoint


def _require_complete(checkpoint: Any, path: Path) -> None:
    if not isinstance(checkpoint, dict) or not isinstance(checkpoint.get(KEY), dict):
        raise InputError(f"{path}: not a rist-choir checkpoint (another program wrote it)")
    if isinstance(version := checkpoint[KEY].get("format"), int) and version > FORMAT:
        raise InputError(f"{path}: checkpoint format {version} needs a newer rist-choir")
    for keys, kind in _REQUIRED:
        value: Any = checkpoint
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if not isinstance(value, kind):
            raise InputError(f"{path}: the checkpoint is incomplete (it lacks {'.'.join(keys)})")
    if not _is_finite(checkpoint):
        raise InputError(f"{path}: the checkpoint is damaged (some weights are not finite numbers)")


def _is_finite(checkpoint: Checkpoint) -> bool:
    # A NaN or an infinity shows in the sum, which is several times faster than testing each value.
    weights = (value for value in checkpoint["state_dict"].values() if isinstance(value, Tensor))
    return all(value.sum(dtype=torch.float32).isfinite() for value in weights)


def _prefix(part: str | None) -> str:
    return "network." if part is None else f"network.{part}.network."


def _holder_of(checkpoint: Checkpoint, part: str) -> tuple[dict[str, Any], str]:
    """The dictionary that describes `part`, and its key there."""
    *outer, key = part.split(".")
    arguments = network_spec(checkpoint)["init_args"]
    for name in outer:
        arguments = arguments[name]
    return arguments, key
