"""The modules under a plain Trainer."""

import pytest
import torch
from lightning.pytorch import Callback, LightningDataModule, Trainer
from lightning.pytorch.plugins import MixedPrecision
from torch.utils.data import DataLoader

from callbacks.reports import ResultsReport
from callbacks.transfer import TransferScorer
from choir.module import ChoirModule
from rist.module import RistModule
from rist.networks.baselines import NearestNeighbor
from tests.commands import metrics_of
from tests.tiny_data import tiny_shape
from tests.toy import Toy, ToyLoss
from vncore.errors import InputError
from vncore.training.collation import collate_shapes
from vncore.training.optimization import Optimization

CLOUDS = torch.randn(6, 16, 3, generator=torch.Generator().manual_seed(0))


class MyData(LightningDataModule):
    def train_dataloader(self):
        return DataLoader(CLOUDS, batch_size=3, collate_fn=collate_shapes)

    val_dataloader = test_dataloader = predict_dataloader = train_dataloader


def trainer(folder, **options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return Trainer(default_root_dir=folder, accelerator="cpu", **quiet, **options)


def test_a_plain_trainer_fits_and_resumes_and_its_checkpoint_rebuilds_the_module(tmp_path):
    first = trainer(tmp_path, max_epochs=1)
    first.fit(ChoirModule(Toy(5), ToyLoss(2.0), Optimization("sgd", 0.1)), MyData())
    path = first.checkpoint_callback.best_model_path
    module = ChoirModule.load_from_checkpoint(path)
    assert (module.loss.weight, module.optimization) == (2.0, Optimization("sgd", 0.1))
    torch.testing.assert_close(module.state_dict(), first.lightning_module.state_dict())
    second = trainer(tmp_path, max_epochs=2)
    second.fit(module, MyData(), ckpt_path=path)
    assert second.global_step == 4
    assert second.predict(module, MyData())[0]["rotations"].shape == (3, 1, 3, 3)
    assert ChoirModule.load_from_checkpoint(path, loss=None).loss is None
    with pytest.raises(InputError, match="checkpoint of `choir`"):
        RistModule.load_from_checkpoint(path)


def test_a_test_with_no_scorer_says_so(tmp_path):
    with pytest.warns(UserWarning, match="Nothing was scored"):
        trainer(tmp_path).test(ChoirModule(Toy()), MyData())


def test_a_scorer_takes_a_users_loader_whose_batches_mix_categories(tmp_path):
    shapes = [tiny_shape(name, "same", 256) for name in ("chair", "table") * 3]
    items = [
        {"points": shape.points * (1 + index) + index, "parts": shape.parts, "category": index % 2}
        for index, shape in enumerate(shapes)
    ]
    loader = DataLoader(items, batch_size=4, collate_fn=collate_shapes)
    trainer(tmp_path, callbacks=[TransferScorer(), ResultsReport()]).test(RistModule(NearestNeighbor()), loader)
    assert [metrics_of(tmp_path)[f"test/{name}"] for name in ("iou/0", "iou/1", "pairs")] == [100, 100, 12]


@pytest.mark.parametrize("precision", ["16-mixed", "bf16-mixed"])
def test_gradients_are_clipped_at_their_true_size_under_mixed_precision(precision, tmp_path):
    class Norms(Callback):
        def on_train_batch_end(self, trainer, module, *_):
            norms.append(torch.nn.utils.get_total_norm([weights.grad for weights in module.parameters()]).item())

    def first_norm(limit):
        torch.manual_seed(0)
        scaler = torch.amp.GradScaler("cpu", init_scale=8) if precision == "16-mixed" else None
        plugins = [MixedPrecision(precision, "cpu", scaler)]
        run = trainer(
            tmp_path,
            max_steps=1,
            plugins=plugins,
            gradient_clip_val=limit,
            callbacks=[Norms()],
            enable_checkpointing=False,
        )
        run.fit(ChoirModule(Toy(), ToyLoss()), MyData())
        return norms[-1]

    norms = []
    whole = first_norm(1e9)
    assert first_norm(2 * whole) == pytest.approx(whole)
    assert first_norm(whole / 2) == pytest.approx(whole / 2, rel=1e-3)
