"""Assertions that the readers' tests share."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from vncore.errors import InputError


def error_of(function, *args):
    with pytest.raises(InputError) as caught:
        function(*args)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def source_rows(points, original):
    """Return the row of `original` behind each of `points`, which must hold all of them, only moved and scaled."""
    low, size = points.min(axis=0), np.ptp(points, axis=0).max()
    restored = (points - low) / size * np.ptp(original, axis=0).max() + original.min(axis=0)
    distances, rows = KDTree(original).query(restored)
    assert distances.max() < 1e-4
    assert len(set(rows)) == len(original)
    return rows


def assert_holds(shapes, index, truth):
    """Shape `index` is `truth` in the same pose, with every label and keypoint on its own point."""
    rows = source_rows(shapes.points[index], truth.points)
    assert shapes.category_names[shapes.category[index]] == truth.category
    if shapes.parts is not None:
        np.testing.assert_array_equal(shapes.parts[index], truth.parts[rows])
    if shapes.keypoints is not None:
        assert {key: rows[row] for key, row in enumerate(shapes.keypoints[index]) if row >= 0} == truth.keypoints


def assert_same(first, second):
    assert first.ids == second.ids
    for name in ("points", "category", "parts", "keypoints"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def resave_like_notepad(path):
    lines = path.read_text().splitlines()
    path.write_bytes(("\ufeff" + " \r\n\r\n".join(lines) + "\r\n\r\n").encode())
