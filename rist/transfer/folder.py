"""Examples in files, read and checked without waiting for torch."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from vncore.errors import InputError
from vncore.io import (
    FoundShape,
    Keypoints,
    Labels,
    Shape,
    find_shapes,
    own_labels,
    read_keypoints,
    read_labels,
    read_shape,
)


class ReadExample(NamedTuple):
    shape: Shape
    labels: Labels | None
    keypoints: Keypoints | None

    @property
    def is_annotated(self) -> bool:
        return self.labels is not None or self.keypoints is not None


def read_example(found: FoundShape, columns: Sequence[str] | None = None, fields: bool = True) -> ReadExample:
    """With `fields`, a shape without a label file may hold its labels itself."""
    shape = read_shape(found.path, columns)
    labels = read_labels(found.labels, shape) if found.labels else own_labels(shape) if fields else None
    return ReadExample(shape, labels, read_keypoints(found.keypoints, shape) if found.keypoints else None)


def read_examples(
    folder: Path, columns: Sequence[str] | None = None, skip: Iterable[Path] = ()
) -> dict[FoundShape, ReadExample]:
    """The shapes below `folder` that have labels or keypoints."""
    read = ((found, read_example(found, columns)) for found in find_shapes(folder, skip).complete())
    if not (examples := {found: example for found, example in read if example.is_annotated}):
        advice = "put a.labels.txt or a.keypoints.csv beside a.ply"
        raise InputError(f"{folder}: holds no shape with labels or keypoints to use as an example; {advice}")
    return examples
