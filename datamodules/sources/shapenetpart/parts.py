"""ShapeNetPart's part labels, numbered from 0 within each category."""

import numpy as np

from vncore.errors import InputError

from ..categories import PART_COUNTS


def local_parts(labels: np.ndarray, category: str, first: int, origin: object) -> np.ndarray:
    """Renumber `labels`, whose release gives the category's first part the number `first`."""
    allowed = np.arange(first, first + PART_COUNTS[category])
    if not (known := np.isin(labels, allowed)).all():
        raise InputError(
            f"{origin}: part label {labels[~known][0]:g} is outside {allowed[0]}-{allowed[-1]}, the parts of {category}"
        )
    return (labels - first).astype(np.int8)
