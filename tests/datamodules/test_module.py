import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils.data import DataLoader

from datamodules.augmentation import Augmentation
from datamodules.module import ShapeDataModule
from datamodules.rarity import rarity
from tests.test_gpu_readiness import HostCopies
from vncore.batches import partners_within

seeded = settings(derandomize=True, max_examples=25, deadline=None)


def module(root, stage="fit", **options):
    data = ShapeDataModule(root=str(root), **{"categories": ["airplane", "chair"], "num_points": 64} | options)
    data.setup(stage)
    return data


def training_batches(data, epoch=0):
    loader = data.train_dataloader()
    loader.sampler.set_epoch(epoch)
    return [data.on_after_batch_transfer(batch, 0) for batch in loader]


def test_training_batches_hold_no_labels_and_pair_within_a_category(shapenetpart):
    batches = training_batches(module(shapenetpart, batch_size=7, group_size=3, partners=2, steps_per_epoch=5))
    for batch in batches:
        assert not batch.keys() & {"parts", "keypoints", "index"}
        assert batch["points"].shape == (7, 64, 3)
        assert (batch["category"][batch["partners"]] == batch["category"][:, None]).all()
    assert len(torch.cat([batch["category"] for batch in batches]).unique()) == 2


def test_the_validation_loss_sees_no_labels(shapenetpart):
    data = module(shapenetpart)
    assert "parts" not in data.at_training_size(next(iter(data.val_dataloader())))


@pytest.mark.parametrize("share", [0, 1])
def test_same_instance_groups_repeat_one_shape(share, shapenetpart):
    (batch,) = module(shapenetpart, batch_size=2, same_instance=share, steps_per_epoch=1).train_dataloader()
    assert torch.equal(*batch["points"]) == bool(share)


@pytest.mark.parametrize(("train", "test"), [(True, False), (False, True)])
def test_rotation_is_switched_separately_and_recorded(train, test, shapenetpart):
    data, plain = module(shapenetpart, rotate_train=train, rotate_test=test), module(shapenetpart, rotate_test=False)
    for rotated, batch, stored in [
        (train, training_batches(data)[0], training_batches(plain)[0]),
        (test, next(iter(data.val_dataloader())), next(iter(plain.val_dataloader()))),
    ]:
        assert torch.allclose(batch["points"], stored["points"]) != rotated
        torch.testing.assert_close(batch["points"] @ batch["rotation"].mT, stored["points"])


def test_a_test_rotation_depends_on_the_seed_and_the_shape_alone(shapenetpart):
    def rotations(**options):
        batches = module(shapenetpart, "test", **options).test_dataloader()
        return torch.cat([batch["rotation"] for batch in batches])[-3:]

    assert torch.equal(rotations(), rotations(categories=["chair"], eval_batch_size=2))
    assert not torch.allclose(rotations(), rotations(seed=1))


@pytest.mark.parametrize(("context", "workers"), [("fork", 2), pytest.param("spawn", 1, marks=pytest.mark.slow)])
def test_workers_give_the_same_evaluation_batches(context, workers, shapenetpart):
    loader = module(shapenetpart, "test").test_dataloader()
    parallel = DataLoader(loader.dataset, None, num_workers=workers, multiprocessing_context=context)
    torch.testing.assert_close(list(parallel), list(loader), rtol=0, atol=0)


@pytest.mark.slow
def test_training_rotations_differ_across_workers_and_epochs(shapenetpart):
    data = module(shapenetpart, rotate_train=True, num_workers=2, steps_per_epoch=4)
    corners = torch.cat([batch["rotation"][:, 0, 0] for epoch in (0, 1) for batch in training_batches(data, epoch)])
    assert len(corners.unique()) == len(corners)


@seeded
@given(st.integers(1, 20), st.integers(1, 8), st.integers(1, 9))
def test_partners_stay_in_their_group_and_differ_from_the_cloud(batch, group, count):
    groups = torch.arange(batch) // group
    partners = partners_within(groups, count)
    assert (groups[partners] == groups[:, None]).all()
    alone = groups.bincount()[groups] == 1
    assert ((partners == torch.arange(batch)[:, None]) == alone[:, None]).all()


@seeded
@given(st.integers(0, 1000), st.sampled_from([8, 100, 512]), st.floats(0, 0.45), st.floats(0, 0.45))
def test_augmented_clouds_fill_the_unit_ball_and_lose_their_share(seed, count, patch, cut):
    generator = torch.Generator().manual_seed(seed)
    points = torch.randn(3, 512, 3, generator=generator)
    changed, rows, *_ = Augmentation(0.1, True, 1, 0.02, patch, cut)(points, count, generator)
    torch.testing.assert_close(changed.norm(dim=-1).amax(1), torch.ones(3))
    torch.testing.assert_close(changed.mean(1), torch.zeros(3, 3))
    for kept in map(len, map(torch.unique, rows)):
        assert min(count, 512 * (0.85 - patch - cut)) <= kept <= 512 * (1.12 - max(patch, cut))


def test_the_odd_shape_among_copies_is_the_rarest():
    generator = torch.Generator().manual_seed(0)
    points = torch.rand(20, 2048, 3, generator=generator) - 0.5
    points[7, :, 1] *= 0.1
    scores = rarity(points.numpy())
    assert scores.argmax() == 7
    assert scores[7] > 2 > scores[8]


def test_the_validation_shapes_can_stand_in_for_the_training_ones(shapenetpart):
    splits = module(shapenetpart, train_split="val").splits
    assert splits["train"].ids == splits["val"].ids != module(shapenetpart).splits["train"].ids


def test_augmenting_a_batch_copies_nothing_from_the_host(shapenetpart):
    damage = {"stretch": (0.1, 0.2, 0.1), "mirror": True, "noise": 0.02, "patch": 0.1, "cut": 0.2, "uneven_density": 1}
    data = module(
        shapenetpart, rotate_train=True, train_labels=True, augmentation=Augmentation(**damage), steps_per_epoch=2
    )
    first, second = data.train_dataloader()
    data.on_after_batch_transfer(first, 0)  # constants are copied once
    with HostCopies() as copies:
        data.on_after_batch_transfer(second, 0)
    assert not copies.found
