"""The file for `--choose`, which the review page saves."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vncore.errors import InputError

ROTATION_TOLERANCE = 1e-3
"""Lets a person type a rotation with four decimals."""


class Choice(NamedTuple):
    rotation: list[list[float]]
    sha256: str | None
    """Of the input that the choice was made for."""


def read_choices(path: Path, up: str) -> dict[str, Choice]:
    """By the name of a result."""
    try:
        content = json.loads(path.read_bytes())
        chosen_up = content.get("up", up)
        given = {item["name"]: (np.array(item["rotation"], float), item.get("sha256")) for item in content["choices"]}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: is not a file of choices, as report.html saves it") from error
    if chosen_up != up:
        raise InputError(f"{path}: its poses were chosen with --up {chosen_up}; pass that here too")
    for name, (rotation, _) in given.items():
        is_orthogonal = rotation.shape == (3, 3) and np.allclose(
            rotation @ rotation.T, np.eye(3), 0, ROTATION_TOLERANCE
        )
        if not (is_orthogonal and np.linalg.det(rotation) > 0):
            raise InputError(f"{path}: the choice for {name} is not a rotation")
    return {name: Choice(rotation.tolist(), digest) for name, (rotation, digest) in given.items()}
