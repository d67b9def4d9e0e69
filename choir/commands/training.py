"""`choir fit`, `validate`, `test` and `predict`."""

from vncore.callbacks.orientation import OrientationScorer
from vncore.callbacks.predictions import PredictionWriter
from vncore.callbacks.reports import ResultsReport
from vncore.callbacks.segmentation import SegmentationScorer
from vncore.datamodules.module import ShapeDataModule

from choir.alignment.training import SelfAlignment
from choir.module import ChoirModule
from vncore.cli.lightning import TrainingCLI


class ChoirCLI(TrainingCLI):
    module_class = ChoirModule
    data_class = ShapeDataModule
    scorer_classes = (("orientation", OrientationScorer), ("alignment", SelfAlignment))
    callback_classes = (SegmentationScorer, ResultsReport, PredictionWriter)
    test_conditions = ("data.test_shapes", "orientation.test_stability_shapes")


def main(args: list[str]) -> int:
    ChoirCLI(args)
    return 0
