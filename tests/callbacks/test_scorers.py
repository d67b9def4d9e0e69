import csv

import numpy as np
import pytest
import torch
from lightning.pytorch import Trainer
from matplotlib.backends.backend_agg import FigureCanvasAgg

from callbacks import figures
from callbacks.corruption import corrupt
from callbacks.neighbors import NeighborScorer
from callbacks.scorer import Category
from callbacks.transfer import TransferScorer
from choir.networks.baselines import PrincipalAxes
from datamodules.module import ShapeDataModule
from rist.module import RistModule
from rist.networks.baselines import NearestNeighbor
from rist.networks.equivariant import Rist
from rist.networks.parts import Encoder
from tests.commands import TINY_RIST, metrics_of


class Counting(NearestNeighbor):
    encoded = 0

    def encode(self, points):
        self.encoded += len(points)
        return super().encode(points @ PrincipalAxes().orient(points).rotations[:, 0].mT)


def score(network, tmp_path, trainer=None, **options):
    data = ShapeDataModule("generated", categories=["airplane"], test_shapes=7, **options)
    trainer = trainer or Trainer(
        callbacks=[TransferScorer()], logger=False, default_root_dir=tmp_path, accelerator="cpu"
    )
    return trainer, trainer.test(RistModule(network), data, verbose=False)[0]


def test_each_shape_is_encoded_once_and_two_tests_agree(tmp_path):
    network = Counting()
    trainer, first = score(network, tmp_path)
    assert (first["test/pairs"], network.encoded) == (42, 7 + 2)  # two more for the picture
    assert score(network, tmp_path, trainer)[1] == first


@pytest.mark.parametrize("matching", ["positions", "transforms"])
def test_sharing_a_source_changes_no_pair_s_scores(matching, tmp_path):
    class Paired(Rist):
        def correspond(self, source, target):
            assert len(source["points"]) == len(target["points"])
            return super().correspond(source, target)

    tables = []
    for kind in Rist, Paired:
        torch.manual_seed(0)
        score(kind(8, 4, 8, Encoder([8], 4), matching=matching), folder := tmp_path / kind.__name__)
        tables.append(np.genfromtxt(next(folder.rglob("test_pairs.csv")), delimiter=",", skip_header=1)[:, 3:])
    np.testing.assert_allclose(*tables, atol=0.5)


def test_pck_takes_its_box_from_the_stored_pose(tmp_path):
    rotated, aligned = (score(Counting(), tmp_path, rotate_test=flag)[1] for flag in (True, False))
    assert rotated["test/pck_auc"] == pytest.approx(aligned["test/pck_auc"], abs=0.1)


def test_each_pairs_scores_add_up_to_the_totals(tmp_path):
    totals = score(Counting(), tmp_path)[1]
    pairs = np.genfromtxt(next(tmp_path.rglob("test_pairs.csv")), delimiter=",", names=True, deletechars="")
    assert len(pairs) == 42
    assert [pairs[name].mean() for name in ("iou", "das")] == pytest.approx([totals["test/iou"], totals["test/das"]])
    assert np.average(pairs["pck@0.05"], weights=pairs["keypoints"]) == pytest.approx(totals["test/pck@0.05"])
    unaligned = score(NearestNeighbor(), tmp_path)[1]
    assert totals["test/das"] > unaligned["test/das"] + 15


@pytest.mark.parametrize("config", ["pca", "oriented"])
def test_matching_behind_an_orienter_ignores_rotation(config, commands):
    flags = [f"--config=baselines/nearest_neighbor_{config}", "--data.dataset=generated", "--data.test_shapes=3"]
    flags += ["--data.categories=[airplane]"]
    rotated, aligned = (
        commands.run("rist", "test", *flags, f"--data.rotate_test={turned}") for turned in (True, False)
    )
    assert metrics_of(rotated)["test/iou"] == pytest.approx(metrics_of(aligned)["test/iou"], abs=0.5)


def test_only_clouds_whose_distances_tie_get_wrong_edges(commands):
    flags = ["--config=baselines/wrong_neighbors", "--data.dataset=generated", "--data.categories=[airplane]"]
    assert metrics_of(commands.run("choir", "test", *flags, "--data.test_shapes=2"))["test/wrong_edges_float64"] == 0
    grid = torch.cartesian_prod(*[torch.arange(5.0)] * 3)[None]
    shapes = {"points": grid, "index": torch.tensor([0]), "shape_seed": torch.tensor([0])}
    scores = NeighborScorer(neighbors=4).score(None, Category("grid", shapes, 0, "test", Trainer(barebones=True)))
    assert scores["wrong_edges_float32"] > 20


def test_the_sanity_check_leaves_no_state(commands, shapenetpart):
    flags = [*TINY_RIST, "--data.root", shapenetpart]
    plain, checked = (
        commands.run("rist", "fit", *flags, f"--trainer.num_sanity_val_steps={steps}") for steps in (0, 2)
    )
    first, second = (list(csv.DictReader((run / "metrics.csv").read_text().splitlines())) for run in (plain, checked))
    assert first == second
    assert first[-1]["val/pairs"] == "2.0"


def test_cutting_keeps_labels_with_their_points():
    points = torch.randn(2, 400, 3, generator=torch.Generator().manual_seed(0))
    shapes = {"points": points, "parts": torch.arange(400).repeat(2, 1), "shape_seed": torch.tensor([1, 2])}
    cut = corrupt(shapes, 0, 0.25)
    assert cut["points"].shape == (2, 300, 3)
    assert np.corrcoef(cut["points"][0, :, 0], points[0, cut["parts"][0], 0])[0, 1] == pytest.approx(1)


def test_a_sphere_renders_round():
    sphere = torch.nn.functional.normalize(torch.randn(4000, 3, generator=torch.Generator().manual_seed(0)), dim=1)
    canvas = FigureCanvasAgg(figures.cloud_figure([[figures.Panel("", sphere, torch.zeros(4000, 3))]]))
    canvas.draw()
    height, width = np.ptp(np.nonzero(np.asarray(canvas.buffer_rgba())[..., 0] < 128), axis=1)
    assert width == pytest.approx(height, abs=2)


@pytest.mark.parametrize(("rotated", "expected"), [("false", 50.7), ("true", 18.2)])
@pytest.mark.slow
def test_nearest_neighbours_reproduce_the_reference_on_real_airplanes(rotated, expected, commands, real_data):
    flags = ["--data.root", real_data / "shapenetpart", "--data.categories=[airplane]", f"--data.rotate_test={rotated}"]
    folder = commands.run("rist", "test", "--config=baselines/nearest_neighbor", *flags, "--transfer.test_pairs=1023")
    assert metrics_of(folder)["test/iou"] == pytest.approx(expected, abs=1)
