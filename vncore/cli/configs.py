"""Finding config files, and the chain of configs that one `extends`."""

from pathlib import Path
from typing import Any

import yaml

from vncore.errors import InputError

SHIPPED = Path(__file__).resolve().parents[2] / "configs"


def find_config(name: str, folder: Path = Path()) -> Path:
    """The file for a path, relative to `folder`, or for a shipped config's name such as `paper/rist`."""
    bare = name.removeprefix("configs/").removesuffix(".yaml")
    for path in (folder / Path(name).expanduser(), SHIPPED / f"{bare}.yaml"):
        if path.is_file():
            return path
    shipped = ", ".join(sorted(path.stem for path in SHIPPED.glob("*.yaml")))
    raise InputError(f"{name}: no such config file or shipped config ({shipped}, paper/..., models/...)")


def read_config_chain(path: Path, children: tuple[Path, ...] = ()) -> list[dict[str, Any]]:
    """The config at `path`, after those that it extends."""
    if path.resolve() in children:
        raise InputError(f"{path}: this config extends itself")
    try:
        config = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(config, dict):
        raise InputError(f"{path}: a config must be a YAML mapping")
    if "extends" not in config:
        return [config]
    parent = find_config(str(config.pop("extends")), path.parent)
    return [*read_config_chain(parent, (*children, path.resolve())), config]


def merged(configs: list[dict[str, Any]]) -> dict[str, Any]:
    """Sections are merged, and within them later values win."""
    result: dict[str, Any] = {}
    for key, value in (item for config in configs for item in config.items()):
        both_sections = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged([result[key], value]) if both_sections else value
    return result
