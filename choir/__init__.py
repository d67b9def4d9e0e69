"""CHOIR: one canonical pose for every shape of a category. Start with `choir.load()` or `choir.align()`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vncore.errors import InputError

if TYPE_CHECKING:
    from choir.alignment.api import align
    from choir.api import OrientModel, Pose, load

__all__ = ["InputError", "OrientModel", "Pose", "align", "load"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `choir --help` does not wait for torch.
    if name in __all__:
        return getattr(import_module("choir.alignment.api" if name == "align" else "choir.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
