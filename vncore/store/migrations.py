"""Bring what an earlier release stored up to today's format. Each step leaves alone what is up to date."""

import re
from typing import Any

FORMAT = 2
KEY = "rist_choir"

_FORMAT_1_CLASS = re.compile(
    r"(?:choir\.(?:baselines|equivariant|losses|scored|segmenters)|rist\.(?:baselines|equivariant|losses|oriented))"
    r"\.(\w+)"
)
_FORMAT_1_LABEL_METRICS = ("iou", "pck")
_FORMAT_1_TRAINER_ARGUMENTS = ("weights_only", "verbose", "return_predictions")
_CLASS_KEYS = ("class_path", "network", "loss", "orienter")
_RIST_PARTS = {
    "encoder": (
        *("edge_channels", "neighbors", "dynamic_graph", "pyramid"),
        *("weighted_neighbors", "support_points", "batch_norm", "moments"),
    ),
    "global_vectors": ("landmarks", "frames"),
    "transform": ("layer_norm",),
}


def migrate_checkpoint(checkpoint: dict[str, Any]) -> None:
    header = checkpoint[KEY]
    header |= {"format": FORMAT, "config": migrated_configs([header["config"]])[0]}
    # Format 1 kept the best score in the state of a callback, under a key that held its settings.
    states = checkpoint.get("callbacks", {})
    for key in [key for key in states if key.startswith(("BestCheckpoint{", "LastCheckpoint{"))]:
        state, epochs = states.pop(key), checkpoint["loops"]["fit_loop"]["epoch_progress"]["current"]
        saved_by_validation = epochs["processed"] < epochs["started"]
        if state["best_model_score"] is not None and saved_by_validation:
            header["selection"] = {
                "metric": state["monitor"],
                "higher_is_better": "'mode': 'max'" in key,
                "uses_labels": any(word in state["monitor"] for word in _FORMAT_1_LABEL_METRICS),
                "step": checkpoint["global_step"],
                "scores": {state["monitor"]: float(state["best_model_score"])},
            }


def migrated_results(results: dict[str, Any]) -> dict[str, Any]:
    unrecorded = dict.fromkeys(("version", "weights", "network", "scorers"))
    data = dict.fromkeys(("shapes_in_split", "points_sha256")) | results["data"]
    return unrecorded | results | {"format": FORMAT, "data": data}


def migrated_configs(configs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Checkpoints' configs, runs' `config.yaml` and users' own, in the order in which they apply."""
    configs, network_class = [_with_bare_names(config) for config in configs], None
    for config in configs:
        for name in _FORMAT_1_TRAINER_ARGUMENTS:
            config.pop(name, None)
        model = config.get("model")
        network = model.get("network") if isinstance(model, dict) else None
        if not isinstance(network, dict):
            network_class = network or network_class
            continue
        network_class = network.get("class_path", network_class)
        if network_class == "Rist":
            _group_rist_arguments(network.get("init_args") or network)
    return configs


def _group_rist_arguments(arguments: dict[str, Any]) -> None:
    """Format 1 gave `Rist` the options of its parts directly."""
    if isinstance(arguments.get("transform"), str):
        arguments["transform"] = {"kind": arguments["transform"]}
    for part, names in _RIST_PARTS.items():
        if moved := {name: arguments.pop(name) for name in names if name in arguments}:
            arguments[part] = arguments.get(part, {}) | moved


def _with_bare_names(value: Any, key: str = "") -> Any:
    """Format 1 named networks and losses by module path."""
    if isinstance(value, dict):
        return {key: _with_bare_names(item, key) for key, item in value.items()}
    match = _FORMAT_1_CLASS.fullmatch(value) if key in _CLASS_KEYS and isinstance(value, str) else None
    return match[1] if match else value
