"""Networks that can say, in plain data, how they were built."""

import inspect
from typing import Any, ClassVar, Self

from torch import Tensor, nn

from vncore.errors import InputError


class Network(nn.Module):
    """Remembers its constructor's arguments, so that a checkpoint rebuilds it with no config and no pickled object.

    The arguments must be plain data or other networks.
    """

    _classes: ClassVar[dict[str, type["Network"]]] = {}
    registered_name: ClassVar[str]
    init_args: dict[str, Any]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        ours = cls.__module__.startswith(("choir.networks.", "rist.networks."))
        cls.registered_name = cls.__name__ if ours else f"{cls.__module__}.{cls.__qualname__}"
        Network._classes[cls.registered_name] = cls

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        network = super().__new__(cls)
        if cls.__init__ is Network.__init__:
            network.__dict__["init_args"] = {}
        else:
            bound = inspect.signature(cls.__init__).bind_partial(network, *args, **kwargs)
            bound.apply_defaults()
            network.__dict__["init_args"] = dict(list(bound.arguments.items())[1:])
        return network

    def __init__(self) -> None:
        super().__init__()

    def spec(self) -> dict[str, Any]:
        """The network as a config describes it."""
        arguments = {
            name: value.spec() if isinstance(value, Network) else list(value) if isinstance(value, tuple) else value
            for name, value in self.init_args.items()
        }
        return {"class_path": self.registered_name, "init_args": arguments}

    @staticmethod
    def from_spec(spec: dict[str, Any]) -> "Network":
        """Only classes that are already imported are built: a checkpoint cannot name code to run."""
        if spec["class_path"] not in Network._classes:
            raise InputError(f"unknown network {spec['class_path']}: import its module before loading the checkpoint")
        arguments = {
            name: Network.from_spec(value) if isinstance(value, dict) and "class_path" in value else value
            for name, value in spec["init_args"].items()
        }
        return Network._classes[spec["class_path"]](**arguments)


class Frozen(nn.Module):
    """Holds a trained network inside another one. Training changes neither its weights nor its statistics.

    A part that is not `loaded` was only built from its description, and waits for the outer checkpoint's weights.
    """

    def __init__(self, network: nn.Module, loaded: bool) -> None:
        super().__init__()
        self.loaded = loaded or not network.state_dict()
        self.network: Any = network.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        return self


def keep_loaded_parts(network: nn.Module, weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """`weights`, except where a frozen part of `network` was chosen by name and brought its own."""
    kept = tuple(f"{name}." for name, part in network.named_modules() if isinstance(part, Frozen) and part.loaded)
    own = {name: value for name, value in network.state_dict().items() if name.startswith(kept)}
    return {name: value for name, value in weights.items() if not name.startswith(kept)} | own
