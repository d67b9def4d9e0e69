"""Turning the two things that give a Gaussian splat a direction: its quaternion and its spherical harmonics."""

from math import factorial, isqrt

import numpy as np

from vncore.errors import InputError

CHANNELS = 3
PROBES = 128
"""Directions at which harmonics are compared: several times the 25 coefficients of degree 4."""
MAX_DEGREE = 4
EXACT_DECIMALS = 13
"""Rounding a fitted matrix here makes its zeros and ones exact."""


def turn_quaternions(quaternions: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """`rotation` applied after each `(w, x, y, z)`. Lengths stay, since splat files do not normalise them."""
    from scipy.spatial.transform import Rotation  # Slow to import.

    x, y, z, w = Rotation.from_matrix(rotation).as_quat()
    return quaternions @ np.array([[w, x, y, z], [-x, w, z, -y], [-y, -z, w, x], [-z, y, -x, w]])


def turn_harmonics(coefficients: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """`f_rest_*`, such that the colour once seen along `d` is seen along `rotation @ d`.

    A row holds all of red's coefficients from degree 1 up, then green's, then blue's.
    """
    count = coefficients.shape[1]
    top_degree = isqrt(count // CHANNELS + 1) - 1
    if count != CHANNELS * ((top_degree + 1) ** 2 - 1) or top_degree > MAX_DEGREE:
        raise InputError(f"has {count} f_rest values per splat; only 9, 24, 45 or 72 harmonics can be turned")
    directions = np.random.default_rng(0).normal(size=(PROBES, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    turned, original = (_harmonics(probes, top_degree) for probes in (directions @ rotation.T, directions))
    matrix = np.linalg.lstsq(turned, original)[0].round(EXACT_DECIMALS)
    return (coefficients.reshape(-1, count // CHANNELS) @ matrix.T).reshape(-1, count)


def _harmonics(directions: np.ndarray, top_degree: int) -> np.ndarray:
    """Real spherical harmonics with the Condon-Shortley sign, each degree up to a factor, which turning ignores."""
    x, y, z = directions.T
    columns = []
    for degree in range(1, top_degree + 1):
        for order in range(-degree, degree + 1):
            size = abs(order)
            weight = np.sqrt((2 if size else 1) * factorial(degree - size) / factorial(degree + size))
            around = (-x - 1j * y) ** size
            along = np.polynomial.Legendre.basis(degree).deriv(size)(z)
            columns.append(weight * along * (around.imag if order < 0 else around.real))
    return np.column_stack(columns)
