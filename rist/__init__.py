"""RIST: which point of one shape corresponds to which point of another. Start with `rist.load()`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vncore.errors import InputError

if TYPE_CHECKING:
    from rist.api import EncodedShape, Examples, Match, MatchModel, ShapeMatch, Transfer, load

__all__ = ["EncodedShape", "Examples", "InputError", "Match", "MatchModel", "ShapeMatch", "Transfer", "load"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `rist --help` does not wait for torch.
    if name in __all__:
        return getattr(import_module("rist.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
