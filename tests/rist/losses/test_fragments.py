import pytest
import torch

from rist.losses.fragments import FragmentLoss, cut_copies
from rist.networks.loading import load_matcher
from tests.tiny_data import tiny_shape
from vncore.clouds import to_unit_spread
from vncore.neighbors import gather_rows

COUNT = 100


@pytest.fixture
def clouds():
    return to_unit_spread(torch.stack([torch.tensor(tiny_shape("chair", name, 300).points) for name in "abcd"]))


@pytest.mark.parametrize("seed", range(5))
def test_a_copy_lacks_one_side_and_keeps_its_form(clouds, seed):
    rows, centers, fragments = cut_copies(clouds.double(), COUNT, {"seed": seed})
    assert fragments.shape == clouds.shape
    for cloud, kept, placed, fragment in zip(clouds.double(), rows, centers, fragments, strict=True):
        assert 0.6 * COUNT <= len(kept.unique()) <= 0.9 * COUNT
        before, after = torch.pdist(cloud[kept]), torch.pdist(placed)
        torch.testing.assert_close(after, before * after.sum() / before.sum())
        assert torch.cdist(placed, fragment).amin(1).max() < 1e-6
    assert (gather_rows(clouds, rows).mean(1) - clouds[:, :COUNT].mean(1)).norm(dim=1).min() > 0.05


def test_the_term_teaches_a_fragment_the_vectors_of_its_whole(clouds):
    network, loss = load_matcher("chair"), FragmentLoss("chair", points=COUNT)
    batch = {"points": clouds.float(), "rotation": torch.eye(3).expand(4, 3, 3), "partners": torch.arange(4)[:, None]}
    optimizer, history = torch.optim.Adam(network.encoder.requires_grad_().parameters(), 2e-4), []
    for _ in range(15):
        history.append(terms := loss(network, batch | {"seed": 0}))
        optimizer.zero_grad()
        (terms["whole"] + terms["cut"]).backward()
        optimizer.step()
    first, last = history[0], history[-1]
    assert first["whole"] < 1e-9 < last["whole"]
    assert 0 < last["whole"] + last["cut"] < 0.8 * first["cut"]
