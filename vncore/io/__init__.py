"""Users' shape, label and keypoint files. Nothing here imports torch."""

from vncore.io.folders import FolderContents, FoundShape, find_shapes
from vncore.io.keypoints import Keypoints, read_keypoints
from vncore.io.labels import Labels, labels_for, own_labels, read_labels
from vncore.io.reading import SHAPE_SUFFIXES, open_shape, read_shape
from vncore.io.shape import Motion, Shape
from vncore.io.surface import SurfaceSample, sample_surface
from vncore.io.vocabulary import check_vocabularies

__all__ = [
    "SHAPE_SUFFIXES",
    "FolderContents",
    "FoundShape",
    "Keypoints",
    "Labels",
    "Motion",
    "Shape",
    "SurfaceSample",
    "check_vocabularies",
    "find_shapes",
    "labels_for",
    "open_shape",
    "own_labels",
    "read_keypoints",
    "read_labels",
    "read_shape",
    "sample_surface",
]
