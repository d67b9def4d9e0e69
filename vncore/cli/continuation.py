"""Whether a resumed run goes on in its own folder. It does only if its new scores can compete with its old ones."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.utilities import rank_zero_info

from vncore.network import Network
from vncore.store.checkpoints import KEY, ORIGIN, Checkpoint, network_weights, read_checkpoint
from vncore.training.checkpointing import Selection
from vncore.training.run_folder import BEST, LAST, run_folder_of

_DATA_FOR_TRAINING = ("batch_size", "group_size", "balance", "favor_rare", "mix", "augmentation", "steps_per_epoch")
_NOT_IN_VALIDATION = (
    *("trainer.", "model.optimization.", "model.compile", "seed_everything", "monitor", "name", "wandb", "reported"),
    *("ckpt_path", "init_from", "data.root", "data.num_workers", *(f"data.{key}" for key in _DATA_FOR_TRAINING)),
)
"""The starts of the settings that cannot change a validation score. Any other one might."""
_TRAINER_IN_VALIDATION = "trainer.limit_val_batches"


def own_folder(checkpoint: Checkpoint) -> tuple[Path | None, Selection | None]:
    """The folder whose `last.ckpt` this is, and the best validation that it holds."""
    path = Path(checkpoint[ORIGIN]["path"])
    folder = run_folder_of(path) if path.name == LAST.name else None
    if folder is None or not (folder / BEST).is_file():
        return folder, None
    selection = read_checkpoint(folder / BEST)[KEY].get("selection")
    return folder, selection and Selection(**selection)


def changes_to_validation(
    checkpoint: Checkpoint, before: dict[str, Any], now: dict[str, Any], network: Network, shapes: dict[str, Any]
) -> list[str]:
    """What differs between a checkpoint's run and this one, given their configs and this one's validation `shapes`."""
    now = now | {"model": now["model"] | {"network": network.spec()}}
    changed = list(_differences(before, now))
    causes = [key for key in changed if key == _TRAINER_IN_VALIDATION or not key.startswith(_NOT_IN_VALIDATION)]
    stored = checkpoint[KEY].get("validation") or {}
    other_ids = stored.get("ids_sha256", shapes["ids_sha256"]) != shapes["ids_sha256"]
    # Points can differ by rounding between machines, so they decide only whether another root holds the same data.
    other_points = "data.root" in changed and stored.get("points_sha256") != shapes["points_sha256"]
    if not causes and (other_ids or other_points):
        causes.append("the validation shapes")
    own, weights = network.state_dict(), network_weights(checkpoint)
    if not causes and not all(torch.equal(own[name], value.to(own[name])) for name, value in weights.items()):
        causes.append("a frozen part")
    return causes


def explain_new_folder(causes: list[str]) -> None:
    rank_zero_info(f"Changed: {', '.join(causes)}. Earlier scores do not compare, so the run goes on in a new folder.")


def _differences(before: Any, now: Any, prefix: str = "") -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for key in before | now:
            yield from _differences(before.get(key), now.get(key), f"{prefix}{key}.")
    elif before != now:
        yield prefix.removesuffix(".")
