"""The self-supervised losses of RIST."""

from rist.losses.canonical import CanonicalLoss
from rist.losses.fragments import FragmentLoss
from rist.losses.joint import JointLoss
from rist.losses.reconstruction import ReconstructionLoss

__all__ = ["CanonicalLoss", "FragmentLoss", "JointLoss", "ReconstructionLoss"]
