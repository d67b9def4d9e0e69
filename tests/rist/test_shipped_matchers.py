"""Each shipped matcher has learned something: it passes where its own untrained twin fails."""

import copy

import h5py
import numpy as np
import pytest
import torch

import rist
from rist.losses.canonical import CanonicalLoss
from rist.networks.descriptors import descriptors, local_moments
from tests.sweeps import sweep
from tests.tiny_data import tiny_shape
from vncore.clouds import to_unit_spread
from vncore.neighbors import nearest_point
from vncore.store.checkpoints import shipped_models

FILES = {"airplane": 0, "cap": 1, "car": 2, "chair": 3, "guitar": 4, "laptop": 5, "motorbike": 6, "mug": 7, "table": 8}
NAMES = list(shipped_models("rist"))
COUNT = 5
LEAST_ACCURACY = {"car": 0.6, "cap": 0.6, "motorbike": 0.6}


def recall(predicted, truth):
    """The mean over parts, so that giving every point the largest part earns little."""
    return np.mean([(predicted[truth == part] == part).float().mean() for part in truth.unique()])


def twins(name):
    trained = rist.load(name).matcher
    untrained = copy.deepcopy(trained)
    torch.manual_seed(0)
    for layer in (*untrained.encoder.modules(), *untrained.decoder.modules()):
        if hasattr(layer, "reset_parameters"):
            layer.reset_parameters()
    return trained, untrained


@pytest.mark.parametrize("name", NAMES)
@torch.no_grad()
def test_it_rebuilds_generated_shapes_from_their_own_transforms(name):
    points = torch.tensor(np.stack([tiny_shape("chair", key, 512).points for key in "ab"])).float()
    batch = {"points": points, "rotation": torch.eye(3), "partners": torch.tensor([[1], [0]]), "seed": 0}
    trained, untrained = (CanonicalLoss()(network, batch)["self"] for network in twins(name))
    assert trained < 0.3 < 0.8 < untrained


@pytest.mark.parametrize("name", sweep(NAMES, "all", "airplane"))
@torch.no_grad()
def test_it_carries_real_parts_as_no_untrained_network_does(name, real_data):
    category = name if name in FILES else "chair"
    with h5py.File(real_data / "shapenetpart" / f"ply_data_val{FILES[category]}.h5") as file:
        points, parts = torch.tensor(file["data"][:COUNT, :1024]), torch.tensor(file["pid"][:COUNT, :1024])
    clouds, partners = to_unit_spread(points), torch.arange(COUNT).roll(1)

    def by_reconstruction(network):
        """Fitting the pair would hide what the weights know, so each shape is simply rebuilt as its partner."""
        local, shape = network.encoder(clouds, descriptors(local_moments(clouds, clouds)))
        rows = nearest_point(network.reconstruct(local, shape[partners, None])[:, 0], clouds[partners])
        return recall(parts[partners].gather(1, rows), parts)

    trained, untrained = twins(name)
    model = rist.MatchModel(trained)
    first, *others = (model.encode(cloud) for cloud in points)
    carried = torch.stack([model.transfer_labels(first, parts[0], shape) for shape in others])
    assert (carried == parts[1:]).float().mean() > LEAST_ACCURACY.get(category, 0.7)
    assert by_reconstruction(trained) > by_reconstruction(untrained) + 0.1
