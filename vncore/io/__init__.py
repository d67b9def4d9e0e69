"""Users' shape, label and keypoint files. Nothing here imports torch."""

from vncore.io.keypoints import Keypoints, read_keypoints
from vncore.io.labels import Labels, labels_for, read_labels
from vncore.io.reading import SHAPE_SUFFIXES, open_shape, read_shape
from vncore.io.shape import Motion, Shape
from vncore.io.surface import SurfaceSample, sample_surface

__all__ = [
    "SHAPE_SUFFIXES",
    "Keypoints",
    "Labels",
    "Motion",
    "Shape",
    "SurfaceSample",
    "labels_for",
    "open_shape",
    "read_keypoints",
    "read_labels",
    "read_shape",
    "sample_surface",
]
