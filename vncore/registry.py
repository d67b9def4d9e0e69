"""Classes that a checkpoint names, and whose objects can say in plain data how they were built."""

import dataclasses
import importlib
import inspect
import pkgutil
from collections.abc import Callable
from typing import Any, ClassVar, Self, get_args

from vncore.errors import InputError

OWN_PACKAGES = ("vncore", "choir", "rist")
_CLASSES: dict[str, type["Registered"]] = {}


class Recorded:
    """Remembers its constructor's arguments, defaults included."""

    init_args: dict[str, Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        instance = super().__new__(cls)
        bound = inspect.signature(cls.__init__).bind_partial(instance, *args, **kwargs)
        bound.apply_defaults()
        arguments: dict[str, Any] = {}
        for name, value in list(bound.arguments.items())[1:]:
            kind = bound.signature.parameters[name].kind
            if kind is not inspect.Parameter.VAR_POSITIONAL:
                arguments |= value if kind is inspect.Parameter.VAR_KEYWORD else {name: value}
        instance.__dict__["init_args"] = arguments
        return instance


class Registered(Recorded):
    """Defining a subclass registers it. Its arguments must be plain data, dataclasses or registered objects.

    Our classes go by their bare names. Other people's go by `module.Class`, so that they never replace ours or each
    other's, and are found by the class's name alone once their module has moved.
    """

    registered_name: ClassVar[str]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        ours = cls.__module__.partition(".")[0] in OWN_PACKAGES
        cls.registered_name = cls.__name__ if ours else import_path(cls)
        if import_path(known := _CLASSES.get(cls.registered_name, cls)) != import_path(cls):
            raise TypeError(f"{import_path(cls)} cannot share its name with {import_path(known)}")
        _CLASSES[cls.registered_name] = cls

    def spec(self) -> dict[str, Any]:
        """The object as a config describes it."""
        return {"class_path": self.registered_name, "init_args": as_plain_data(self.init_args)}

    @classmethod
    def from_spec(cls, spec: dict[str, Any]) -> Self:
        """Only classes that are already imported are built: a checkpoint cannot name code to run."""
        found = find_class(spec["class_path"])
        if found is None or not issubclass(found, cls):
            raise unknown_class(spec["class_path"])
        return _constructed(found, spec.get("init_args", {}))


def unknown_class(name: str) -> InputError:
    return InputError(f"unknown class {name}: pass --import MODULE, or import it before loading")


def import_path(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def find_class(name: str) -> type[Registered] | None:
    """The imported class of that registered name, or the only one of other people's with that class name."""
    if name in _CLASSES or "." not in name:
        return _CLASSES.get(name)
    moved = [found for known, found in _CLASSES.items() if known.endswith("." + name.rpartition(".")[2])]
    return moved[0] if len(moved) == 1 else None


def register_package(name: str) -> None:
    """Import every module of a package, which registers the classes in it."""
    for module in pkgutil.iter_modules(importlib.import_module(name).__path__, f"{name}."):
        importlib.import_module(module.name)


def with_registered_names(config: Any) -> Any:
    """A config as it is stored: each `class_path` of one of our classes becomes that class's name."""

    def stored(path: str) -> str:
        bare = path.rpartition(".")[2]
        return bare if path.partition(".")[0] in OWN_PACKAGES and bare in _CLASSES else path

    return with_class_paths(config, stored)


def with_class_paths(config: Any, rename: Callable[[str], str]) -> Any:
    """A copy of `config` in which `rename` has changed each `class_path`."""
    if isinstance(config, list):
        return [with_class_paths(value, rename) for value in config]
    if not isinstance(config, dict):
        return config
    return {
        key: rename(str(value)) if key == "class_path" else with_class_paths(value, rename)
        for key, value in config.items()
    }


def as_plain_data(value: Any) -> Any:
    if isinstance(value, Registered):
        return value.spec()
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: as_plain_data(item) for key, item in value.items()}
    return [as_plain_data(item) for item in value] if isinstance(value, list | tuple) else value


def _constructed(cls: Any, arguments: dict[str, Any]) -> Any:
    annotations = {name: parameter.annotation for name, parameter in inspect.signature(cls.__init__).parameters.items()}
    return cls(**{name: _built(value, annotations.get(name)) for name, value in arguments.items()})


def _built(value: Any, annotation: Any = None) -> Any:
    if not isinstance(value, dict):
        return [_built(item) for item in value] if isinstance(value, list) else value
    if "class_path" in value:
        return Registered.from_spec(value)
    if part := next(filter(dataclasses.is_dataclass, (annotation, *get_args(annotation))), None):
        return _constructed(part, value)
    return {key: _built(item) for key, item in value.items()}
