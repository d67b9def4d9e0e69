"""`rist fit`, `validate`, `test` and `predict`."""

from callbacks.reports import PredictionWriter, ResultsReport
from callbacks.transfer import TransferScorer
from choir.alignment.training import SelfAlignment
from datamodules.module import ShapeDataModule
from rist.module import RistModule
from vncore.cli.lightning import TrainingCLI


class RistCLI(TrainingCLI):
    module_class = RistModule
    data_class = ShapeDataModule
    scorer_classes = (("transfer", TransferScorer), ("alignment", SelfAlignment))
    callback_classes = (ResultsReport, PredictionWriter)


def main(args: list[str]) -> int:
    RistCLI(args)
    return 0
