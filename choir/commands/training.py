"""`choir fit`, `validate`, `test` and `predict`."""

from callbacks.orientation import OrientationScorer
from callbacks.reports import PredictionWriter, ResultsReport
from callbacks.segmentation import SegmentationScorer
from choir.alignment.training import SelfAlignment
from choir.module import ChoirModule
from datamodules.module import ShapeDataModule
from vncore.cli.lightning import TrainingCLI


class ChoirCLI(TrainingCLI):
    module_class = ChoirModule
    data_class = ShapeDataModule
    scorer_classes = (("orientation", OrientationScorer), ("alignment", SelfAlignment))
    callback_classes = (SegmentationScorer, ResultsReport, PredictionWriter)


def main(args: list[str]) -> int:
    ChoirCLI(args)
    return 0
