import numpy as np
import pytest

from tests.user_shapes import TURN
from vncore.errors import InputError
from vncore.io import Motion, open_shape, read_shape

MOTION = Motion(TURN, np.array([1.0, -2, 0.5]))
IDENTITY = Motion(np.eye(3), np.zeros(3))


def refusal(path):
    with pytest.raises(InputError) as error:
        read_shape(path)
    assert path.name in str(error.value) and "\n" not in str(error.value)
    return str(error.value)


def rewrite(path, motion=MOTION, columns=None):
    (destination := path.parent / "out" / path.name).parent.mkdir(exist_ok=True)
    open_shape(path, columns).write_moved(destination, motion)
    return destination


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-5)
