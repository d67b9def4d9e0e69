"""Users' shape, label and keypoint files. Nothing here imports torch."""

from vncore.files.keypoints import Keypoints, read_keypoints
from vncore.files.labels import Labels, labels_for, read_labels
from vncore.files.reading import SHAPE_SUFFIXES, open_shape, read_shape
from vncore.files.shape import Motion, Shape
from vncore.files.surface import SurfaceSample, sample_surface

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
