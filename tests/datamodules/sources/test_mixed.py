from collections import Counter

import numpy as np
import pytest

from datamodules.module import ShapeDataModule
from datamodules.sources import SPLITS, load_split
from tests.datamodules.sources.checks import error_of
from tests.tiny_mix import write_mixed


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_mixed(tmp_path_factory.mktemp("mixed"))


def kinds(shapes):
    return Counter(shapes.category_names[index] for index in shapes.category)


def test_modelnet40_cuts_a_val_split_from_each_kind_and_knows_only_up(root):
    train, val, test = (load_split("modelnet40", root / "modelnet40", None, split) for split in SPLITS)
    assert [kinds(shapes)["chair"] for shapes in (train, val, test)] == [3, 1, 2]
    assert not set(train.ids) & set(val.ids)
    assert train.headless == {"airplane", "chair", "guitar"}
    assert load_split("modelnet40", root / "modelnet40", ["Chair"], "val").ids == [val.ids[1]]


def test_everyday_holds_whole_kinds_out(root):
    splits = [load_split("everyday", root / "everyday", None, split) for split in SPLITS]
    assert [dict(kinds(shapes)) for shapes in splits] == [{"airplane": 2, "bench": 2}, {"kettle": 2}, {"toaster": 2}]
    assert "split by kind" in error_of(load_split, "everyday", root / "everyday", ["bench"], "val")


def test_the_mix_keeps_each_source_s_shapes_and_leaves_lying_guitars_out(root):
    mixed = load_split("mixed", root, None, "train")
    alone = load_split("shapenetpart", root / "shapenetpart", ["chair"], "train")
    rows = mixed.category == mixed.category_names.index("shapenetpart:chair")
    assert np.array_equal(mixed.points[rows], alone.points)
    assert np.array_equal(mixed.parts[rows], alone.parts)
    assert mixed.headless == {"modelnet40:airplane", "modelnet40:chair"}
    chosen = load_split("mixed", root, ["everyday", "modelnet40:guitar"], "test")
    assert kinds(chosen) == {"everyday:toaster": 2, "modelnet40:guitar": 2}


def test_a_missing_source_is_named(root):
    assert "shapenetpart/" in error_of(load_split, "mixed", root / "everyday", None, "train")


def test_sources_are_drawn_by_their_weights(root):
    mix = {"shapenetpart": 1, "modelnet40": 3, "everyday": 6}
    data = ShapeDataModule("mixed", str(root), batch_size=100, group_size=1, steps_per_epoch=20, mix=mix)
    data.setup("fit")
    batches = list(data.train_dataloader())
    names = [data.category_names[index] for batch in batches for index in batch["category"]]
    for source, weight in mix.items():
        assert np.mean([name.startswith(source) for name in names]) == pytest.approx(weight / 10, abs=0.03)
    assert batches[0]["heading_known"].tolist() == [not name.startswith("modelnet40") for name in names[:100]]
    assert batches[0]["kinds"] == [name.partition(":")[2] for name in names[:100]]
