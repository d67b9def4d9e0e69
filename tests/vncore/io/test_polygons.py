import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.user_shapes import TURN
from vncore.io.polygons import polygon_mesh
from vncore.io.surface import triangle_areas


def face_areas(rings):
    """Of complex rings, laid in a tilted plane."""
    flat = np.concatenate(rings)
    points = np.column_stack([flat.real, flat.imag, np.zeros(len(flat))]) @ TURN + 100
    mesh = polygon_mesh(points, np.arange(len(flat)), np.array([len(ring) for ring in rings]))
    return np.bincount(mesh.faces_of(np.arange(len(mesh.triangles))), triangle_areas(mesh))


def true_area(ring):
    return abs((ring.conj() * np.roll(ring, -1)).imag.sum()) / 2


@settings(max_examples=25, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), sizes=st.lists(st.integers(3, 40), min_size=1, max_size=6))
def test_stars_keep_their_area(seed, sizes):
    generator = np.random.default_rng(seed)
    rings = [generator.uniform(0.1, 1, size) * np.exp(2j * np.pi * np.arange(size) / size) for size in sizes]
    rings = [ring[:: generator.choice([1, -1])] for ring in rings]
    np.testing.assert_allclose(face_areas(rings), [true_area(ring) for ring in rings])


SPIRAL = (1 + np.arange(60) / 6) * np.exp(1j * np.arange(60) / 3)


@pytest.mark.parametrize(
    "ring",
    [
        np.array([0, 1, 2, 3, 3 + 2j, 2 + 2j, 2 + 1j, 1 + 1j, 1 + 2j, 2j, 1j]),
        np.array([0, 3, 3 + 3j, 3j, 0, 1 + 1j, 1 + 2j, 2 + 2j, 2 + 1j, 1 + 1j]),
        np.concatenate([SPIRAL, (SPIRAL * (1 - 0.5 / np.abs(SPIRAL)))[::-1]]),
    ],
)
def test_straight_corners_holes_and_spirals_keep_their_area_from_any_start(ring):
    np.testing.assert_allclose(face_areas([np.roll(ring, start) for start in range(10)]), true_area(ring))


def test_broken_faces_keep_their_numbers():
    crossed = np.exp(2j * np.pi * np.array([0, 3, 1, 5, 2, 6, 4]) / 7)
    areas = face_areas([np.array([0, 1]), crossed, np.array([0j]), np.array([0, 1, 1j])])
    assert areas[[0, 2, 3]] == pytest.approx([0, 0, 0.5]) and areas[1] > 0
