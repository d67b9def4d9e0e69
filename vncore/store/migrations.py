"""Bring what an earlier release stored up to today's format."""

from typing import Any

_FORMAT_1_MODULES = (
    *(f"choir.{name}" for name in ("baselines", "equivariant", "losses", "scored", "segmenters")),
    *(f"rist.{name}" for name in ("baselines", "equivariant", "losses", "oriented")),
)


def migrated_config(config: Any) -> Any:
    """Format 1 named networks and losses by module path. Format 2 uses their registered names."""
    if not isinstance(config, dict):
        return config
    config = {key: migrated_config(value) for key, value in config.items()}
    module, _, name = str(config.get("class_path", "")).rpartition(".")
    return config | {"class_path": name} if module in _FORMAT_1_MODULES else config
