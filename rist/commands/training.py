"""`rist fit`, `validate`, `test` and `predict`."""

from vncore.callbacks.predictions import PredictionWriter
from vncore.callbacks.reports import ResultsReport
from vncore.callbacks.transfer import TransferScorer
from vncore.datamodules.module import ShapeDataModule

from choir.alignment.training import SelfAlignment
from rist.module import RistModule
from vncore.cli.lightning import TrainingCLI


class RistCLI(TrainingCLI):
    module_class = RistModule
    data_class = ShapeDataModule
    scorer_classes = (("transfer", TransferScorer), ("alignment", SelfAlignment))
    callback_classes = (ResultsReport, PredictionWriter)
    test_conditions = ("data.test_shapes", "transfer.test_pairs", "transfer.noise", "transfer.cut")


def main(args: list[str]) -> int:
    RistCLI(args)
    return 0
