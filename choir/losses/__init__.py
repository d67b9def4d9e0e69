"""The losses of the orienters and the segmenter."""

from choir.losses.axes import AxesLoss
from choir.losses.confidence import ConfidenceLoss
from choir.losses.general import GeneralLoss
from choir.losses.hinged import HingedLoss
from choir.losses.pair import PairLoss
from choir.losses.scored import ScoredLoss
from choir.losses.segmentation import SegmentationLoss

__all__ = ["AxesLoss", "ConfidenceLoss", "GeneralLoss", "HingedLoss", "PairLoss", "ScoredLoss", "SegmentationLoss"]
