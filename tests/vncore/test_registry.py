import json
from dataclasses import dataclass

import pytest

from choir.networks.baselines import PrincipalAxes
from rist.module import RistModule
from tests.commands import TINY_RIST
from vncore.errors import InputError
from vncore.network import Network
from vncore.registry import find_class
from vncore.training.loss import Loss

RELEASED = [
    *("Choir", "ScoredChoir", "PartSegmenter", "PrincipalAxes", "PairLoss", "ScoredLoss", "SegmentationLoss"),
    *("Rist", "OrientedRist", "NearestNeighbor", "ReconstructionLoss", "CanonicalLoss"),
]


@dataclass
class Sizes:
    widths: tuple[int, ...] = (1, 2)


class Rist(Network):
    """A user's class with the name of one of ours."""

    def __init__(self, parts: dict[str, Network], sizes: Sizes | None = None, **more):
        super().__init__()
        self.given = parts, sizes, more


def test_stored_names_stay_known_and_are_not_taken_by_a_users_class(commands, shapenetpart):
    RistModule.register_classes()
    assert all(find_class(name).__module__.startswith(("rist.", "choir.")) for name in RELEASED)
    assert find_class(f"{__name__}.Rist") is Rist
    commands.run(
        "rist", "fit", *TINY_RIST, "--data.root", shapenetpart, "--model.network=Rist", "--trainer.max_epochs=0"
    )


def test_a_spec_is_plain_data_that_builds_the_same_again_after_its_module_has_moved():
    spec = json.loads(json.dumps(Rist({"a": PrincipalAxes()}, Sizes((3,)), depth=2).spec()))
    parts, sizes, more = Network.from_spec(spec | {"class_path": "elsewhere.Rist"}).given
    assert (type(parts["a"]), sizes, more) == (PrincipalAxes, Sizes([3]), {"depth": 2})


def test_a_name_that_two_users_classes_have_is_not_guessed():
    first, _ = (type("Twin", (Network,), {"__module__": module}) for module in ("one", "two"))
    assert find_class("one.Twin") is first
    assert find_class("three.Twin") is None
    with pytest.raises(InputError, match="PrincipalAxes"):
        Loss.from_spec(PrincipalAxes().spec())
    with pytest.raises(TypeError, match="share its name"):
        type("PrincipalAxes", (Network,), {"__module__": "choir.networks.other"})
