"""What would slow a training step on a GPU, and can be seen without one, for each shipped network and loss."""

import pytest
import torch
from torch._dynamo.utils import counters
from torch.overrides import TorchFunctionMode

from tests.commands import BRIEF
from tests.sweeps import sweep
from vncore.cli.configs import SHIPPED, read_config_chain
from vncore.training import module

STEPS = 4
FROM_NUMBERS = {torch.tensor, torch.as_tensor}
INDEXING = {torch.Tensor.__getitem__, torch.Tensor.__setitem__}


def distinct_configs():
    """One config for each pair of a network and a loss, among the papers' configs and among ours."""
    chosen = {}
    paths = [*SHIPPED.glob("*.yaml"), *SHIPPED.glob("models/*.yaml"), *SHIPPED.glob("paper/*.yaml")]
    # Backwards, so that a family's last name stands for it: choir_pt_s is the smallest of its kind.
    for path in sorted(paths, reverse=True):
        classes = {}
        for config in read_config_chain(path):
            for part, value in config.get("model", {}).items():
                name = value.get("class_path") if isinstance(value, dict) else value
                classes |= {part: name} if name and part in ("network", "loss") else {}
        # Calibration trains no network: it runs the orienters' whole search, and is never compiled.
        if len(classes) == 2 and classes["loss"] != "ConfidenceLoss":
            key = classes["network"], classes["loss"], path.parent.name == "paper"
            chosen.setdefault(key, path.relative_to(SHIPPED).with_suffix("").as_posix())
    return sorted(chosen.values())


class HostCopies(TorchFunctionMode):
    """Notes each tensor that is made from Python's numbers and sent to the device so that the host would wait."""

    def __init__(self):
        super().__init__()
        self.found, self.on_host = [], []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        result = function(*args, **kwargs)
        if function in INDEXING:
            waits = any(
                isinstance(part, list | tuple) for part in (args[1] if isinstance(args[1], tuple) else args[1:2])
            )
        elif function is torch.Tensor.to:
            waits = any(args[0] is made for made in self.on_host) and not kwargs.get("non_blocking")
        elif function in FROM_NUMBERS:
            waits = "device" in kwargs
            self.on_host.append(result)
        else:
            waits = function is torch.Tensor.new_tensor
        if waits:
            self.found.append((function.__name__, args[-1]))
        return result


def test_each_kind_of_copy_is_noticed():
    values = torch.ones(2)
    with HostCopies() as copies:
        values.new_tensor([1]), torch.tensor([1], device="cpu"), torch.tensor([1]).to(values), values[[0]]
        torch.tensor([1]).to(values, non_blocking=True), values[..., 0]
    assert [name for name, _ in copies.found] == ["new_tensor", "tensor", "to", "__getitem__"]


@pytest.mark.parametrize("name", sweep(distinct_configs(), "rist_oriented"))
def test_after_two_steps_nothing_is_compiled_or_copied_from_the_host(name, commands, monkeypatch):
    frames, copies = [], HostCopies()

    def watched(loss, *_):
        compiled = torch.compile(loss, backend="eager", dynamic=False)

        def step(network, batch):
            with torch.no_grad(), copies if frames else HostCopies():
                loss(network, batch)
            terms = compiled(network, batch)
            frames.append(counters["frames"]["total"])
            return terms

        return step

    torch.compiler.reset()
    counters.clear()
    monkeypatch.setattr(module, "fused", watched)
    flags = ["--data.dataset=generated", "--data.categories=[airplane]", f"--data.steps_per_epoch={STEPS}"]
    flags += ["--data.mix=null", "--trainer.precision=32"]
    program = "rist" if "rist" in name else "choir"
    commands.run(
        program, "fit", "--config", name, *BRIEF, *flags, "--trainer.limit_val_batches=0", "--alignment.enabled=false"
    )
    assert frames[0] > 0
    assert frames[1:] == [frames[1]] * (STEPS - 1)
    assert copies.found == []
