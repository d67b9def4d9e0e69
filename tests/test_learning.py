"""Each loss, through the LightningModule, takes a small network well past its untrained self on the task's metric."""

from dataclasses import replace

import pytest
import torch
from lightning.pytorch import Trainer

from callbacks.orientation import OrientationScorer
from callbacks.segmentation import SegmentationScorer
from callbacks.transfer import TransferScorer
from choir.losses import AxesLoss, ConfidenceLoss, GeneralLoss, PairLoss, ScoredLoss, SegmentationLoss
from choir.module import ChoirModule
from choir.networks.equivariant import Choir
from choir.networks.general import GeneralChoir
from choir.networks.panel import ChoirPanel
from choir.networks.scored import ScoredChoir
from choir.networks.segmenters import PartSegmenter
from datamodules.module import ShapeDataModule
from rist.losses import CanonicalLoss, JointLoss, ReconstructionLoss
from rist.module import RistModule
from rist.networks.descriptors import descriptors, local_moments
from rist.networks.equivariant import Rist
from rist.networks.matching import nearest_correspondence
from rist.networks.oriented import OrientedRist
from rist.networks.parts import Encoder, GlobalVectors, Transform
from vncore.clouds import to_unit_spread
from vncore.network import Network
from vncore.protocols import Orientation
from vncore.rotations import angle_between
from vncore.training.optimization import Optimization

SCORED_POINTS = 256


class AsGiven(Network):
    def orient(self, points):
        return Orientation(torch.eye(3).expand(len(points), 1, 3, 3), torch.ones(len(points), 1))


class LearnedPartAlone(OrientedRist):
    """Matches by reconstruction only. The whole matcher also uses plain geometry, and does well with no training."""

    def encode(self, points):
        cloud = to_unit_spread(points)
        local, shape = self.encoder(cloud, descriptors(local_moments(cloud, cloud)))
        return {"cloud": cloud, "local": local, "shape": shape}

    def correspond(self, source, target):
        return nearest_correspondence(
            self.reconstruct(target["local"], source["shape"][:, None])[:, 0], source["cloud"]
        )


@pytest.fixture(scope="module")
def splits():
    data = ShapeDataModule("generated", categories=["airplane"])
    data.setup("fit")
    val = data.splits["val"]
    sparse = replace(val, points=val.points[:, :SCORED_POINTS], parts=val.parts[:, :SCORED_POINTS], keypoints=None)
    return {"train": data.splits["train"], "val": sparse}


@pytest.fixture
def before_and_after(splits, tmp_path):
    """Trains for `steps`, and gives the validation metric of the untrained and of the trained network."""
    torch.manual_seed(0)

    def train(module_class, network, loss, scorer, metric, steps, rate, **data_options):
        data = ShapeDataModule("generated", categories=["airplane"], steps_per_epoch=steps, **data_options)
        data.splits = dict(splits)
        scorer.draw = lambda *_: None
        module = module_class(network, loss, Optimization(learning_rate=rate, warmup=0.05))
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        trainer = Trainer(
            accelerator="cpu",
            callbacks=[scorer],
            max_epochs=1,
            num_sanity_val_steps=0,
            enable_checkpointing=False,
            default_root_dir=tmp_path,
            **quiet,
        )
        before = trainer.validate(module, data, verbose=False)[0][f"val/{metric}"]
        trainer.fit(module, data)
        return before, trainer.callback_metrics[f"val/{metric}"].item()

    return train


def test_reconstruction_teaches_part_transfer_between_rotated_shapes(before_and_after):
    encoder = Encoder([8], 6, weighted_neighbors=True, support_points=96, batch_norm=False, moments=True)
    network = Rist(16, 8, 48, encoder, GlobalVectors(landmarks=4, frames=1), Transform(layer_norm=True), "skip")
    loss = ReconstructionLoss(mse=400, emd=0, cross_chamfer=100, squared_chamfer=True, guide=100)
    options = {"batch_size": 6, "num_points": 96}
    before, after = before_and_after(RistModule, network, loss, TransferScorer(48), "iou", 120, 0.01, **options)
    assert after > before + 30


def test_the_canonical_loss_teaches_part_transfer(before_and_after):
    network = LearnedPartAlone(AsGiven(), 32, 16, 8, 32)
    options = {"batch_size": 6, "num_points": 96, "rotate_test": False}
    loss = CanonicalLoss()
    before, after = before_and_after(RistModule, network, loss, TransferScorer(48), "iou", 60, 0.01, **options)
    assert after > before + 35


@pytest.mark.parametrize(("loss", "steps"), [(PairLoss(), 120), (AxesLoss(), 60)], ids=["pairs", "axes"])
@pytest.mark.slow
def test_the_papers_network_learns_a_consistent_pose(loss, steps, before_and_after):
    network = Choir([8, 16], 6, width=16, blocks=1, attention_neighbors=4, moments=True)
    scorer, options = OrientationScorer(96, 1, 1), {"batch_size": 12, "num_points": 96, "partners": 5}
    before, after = before_and_after(ChoirModule, network, loss, scorer, "consistency", steps, 0.02, **options)
    assert after < before / 2


def test_known_poses_teach_the_scored_orienter_a_consistent_one(before_and_after):
    scorer, options = OrientationScorer(SCORED_POINTS, 1, 1), {"batch_size": 32, "num_points": SCORED_POINTS}
    network = ScoredChoir(4, 16)
    before, after = before_and_after(ChoirModule, network, ScoredLoss(), scorer, "consistency", 100, 0.01, **options)
    assert after < before / 2


@pytest.mark.slow
def test_known_poses_teach_the_general_orienter_a_consistent_one(before_and_after):
    scorer, options = OrientationScorer(SCORED_POINTS, 1, 1), {"batch_size": 6, "num_points": SCORED_POINTS}
    network = GeneralChoir(fields=(1, 2, 4))
    before, after = before_and_after(ChoirModule, network, GeneralLoss(), scorer, "consistency", 70, 0.004, **options)
    assert after < before / 2


@pytest.mark.slow
def test_the_joint_loss_teaches_both_networks_part_transfer_between_rotated_shapes(before_and_after):
    class BehindItsOrienter(LearnedPartAlone):
        def encode(self, points):
            return super().encode(points @ self.orienter.network.orient(points).rotations[:, 0].mT)

    network = BehindItsOrienter(ScoredChoir(4, 16), 32, 16, 8, 32)
    loss, options = JointLoss(ScoredLoss(), CanonicalLoss(), 4), {"batch_size": 32, "num_points": 128, "group_size": 4}
    before, after = before_and_after(RistModule, network, loss, TransferScorer(48), "iou", 100, 0.01, **options)
    assert after > before + 35


def test_calibration_brings_the_confidence_to_the_share_of_right_poses(before_and_after, splits):
    general = GeneralChoir(fields=(1, 1, 2))
    with torch.no_grad():
        general.posed.weight.mul_(100)  # untrained, and now sure of itself
    network, points = ChoirPanel(general), torch.from_numpy(splits["val"].points[:8])

    def overconfidence():
        with torch.no_grad():
            found = network.eval().recognize(points)
        return (
            found.confidence.mean()
            - (angle_between(found.orientation.rotations[:, 0], torch.eye(3)) < 15).float().mean()
        ).item()

    before, options = overconfidence(), {"batch_size": 2, "num_points": SCORED_POINTS, "val_shapes": 2}
    before_and_after(
        ChoirModule, network.train(), ConfidenceLoss(), OrientationScorer(64, 1, 1), "loss", 15, 0.5, **options
    )
    assert abs(overconfidence()) < before - 0.3


def test_part_labels_teach_segmentation(before_and_after):
    network = PartSegmenter({"airplane": 4}, width=8, neighbors=6, support_points=96)
    scorer, options = SegmentationScorer(), {"batch_size": 8, "num_points": 96, "train_labels": True}
    loss = SegmentationLoss()
    before, after = before_and_after(ChoirModule, network, loss, scorer, "class_miou_aligned", 60, 0.02, **options)
    assert after > before + 50
