"""The base of a network that can be stored, and frozen networks inside it."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

from torch import Tensor, nn

from vncore.registry import Registered


class Network(Registered, nn.Module):
    """Remembers its constructor's arguments, so that a checkpoint rebuilds it with no config and no pickled object.

    The arguments must be plain data, dataclasses of plain data, or other networks.
    """

    def __init__(self) -> None:
        super().__init__()


class Frozen(nn.Module):
    """Holds a trained network inside another one. Training changes neither its weights nor its statistics.

    Keep it under the name of the constructor's argument that it came from, which is where checkpoints look for it.
    A part that is not `loaded` was only built from its description, and waits for the outer checkpoint's weights.
    """

    def __init__(self, network: nn.Module, loaded: bool) -> None:
        super().__init__()
        self.loaded = loaded or not network.state_dict()
        self.thawed = False
        self.network: Any = network.requires_grad_(False).eval()

    def thaw(self) -> None:
        """Train this part with the outer network after all."""
        self.thawed = True
        self.requires_grad_(True).train(self.training)

    def train(self, mode: bool = True) -> Self:
        if self.thawed:
            return super().train(mode)
        self.training = mode
        return self

    def named_modules(self, memo: Any = None, prefix: str = "", remove_duplicate: bool = True) -> Iterator[Any]:
        """Frozen layers are not listed as the outer network's, so neither optimisers nor Lightning meet them."""
        return super().named_modules(memo, prefix, remove_duplicate) if self.thawed else iter([(prefix, self)])


def frozen_parts(network: nn.Module) -> dict[str, Frozen]:
    return {name: part for name, part in network.named_modules() if isinstance(part, Frozen)}


def keep_parts(network: nn.Module, weights: dict[str, Tensor], parts: Iterable[str]) -> dict[str, Tensor]:
    """`weights`, except that the named parts of `network` keep their own."""
    kept = tuple(f"{name}." for name in parts)
    own = {name: value for name, value in network.state_dict().items() if name.startswith(kept)}
    return {name: value for name, value in weights.items() if not name.startswith(kept)} | own
