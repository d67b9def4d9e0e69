"""What columns without names hold, judged by their values. Where two readings fit, the user is asked."""

from collections.abc import Sequence

import numpy as np

from vncore.errors import InputError
from vncore.io.columns import ASK_FOR_COLUMNS, Columns
from vncore.io.directions import are_directions, are_unit
from vncore.io.shape import MIN_POINTS, has_reading

SAMPLE_ROWS = 200
ACROSS_SURFACE = 0.3
"""The mean cosine between a vector and the way to the nearest point: 0 for exact normals, 0.5 for unrelated ones."""
ODD_SPREAD = 30
"""A column whose range is this many times larger or smaller than the others' may be in another unit."""


def sample_rows(count: int) -> np.ndarray:
    """The first rows, and as many from all over the file, since a scan may start with one flat patch."""
    spread = np.linspace(0, count - 1, min(count, SAMPLE_ROWS)).astype(np.int64)
    return np.union1d(np.arange(min(count, SAMPLE_ROWS)), spread)


def is_whole(values: np.ndarray) -> bool:
    return bool((values == values.round()).all())


def counts_up(values: np.ndarray) -> bool:
    return len(values) > 1 and is_whole(values) and values[0] >= 0 and bool((np.diff(values) > 0).all())


def guess_position(sample: np.ndarray, columns: Sequence[int]) -> Columns:
    """The first three of `columns`, after any that numbers the rows. `sample` holds `sample_rows` of all columns."""
    values = sample[:, columns]
    is_long = len(values) >= MIN_POINTS
    first = values[np.isfinite(values[:, 0]), 0]
    if len(columns) > 3 and counts_up(first):
        columns, values = columns[1:], values[:, 1:]
    elif is_long and counts_up(first) and first[0] <= 1 and (np.diff(first[:SAMPLE_ROWS]) == 1).all():
        raise InputError(f"seems to hold row numbers and only two coordinates; if not, {ASK_FOR_COLUMNS}")
    values = values[has_reading(values)]
    if len(values) > 1 and (rival := _rival_start(values, is_long)):
        one, other = (f"{columns[start] + 1} to {columns[start + 2] + 1}" for start in (0, rival))
        raise InputError(f"could have x, y and z in columns {one} or in columns {other}; {ASK_FOR_COLUMNS}")
    return tuple(columns[:3])


def _rival_start(values: np.ndarray, is_long: bool) -> int | None:
    """Where else x, y and z could start, if the first column looks like an id, a time, a colour or a direction."""
    values = np.where(np.isfinite(values), values, 0)
    wholes = [is_whole(column) for column in values.T]
    directions = [start for start in range(values.shape[1] - 2) if are_directions(values[:, start : start + 3])]
    for start in range(1, values.shape[1] - 2):
        if any(other and abs(start - other) < 3 for other in directions):
            continue
        if wholes[0] and not any(wholes[start : start + 3]):
            return start
        if is_long and start == 3 and 0 in directions and not any(wholes[3:6]):
            return start
        is_alike = wholes[3] == wholes[1] == wholes[2]
        if is_long and start == 1 and is_alike and _stands_apart(values[:, 0], values[:, 1:4], values.shape[1]):
            return start
    return None


def _stands_apart(first: np.ndarray, others: np.ndarray, width: int) -> bool:
    """Whether `first` is less like a coordinate than the last of the three columns after it."""
    spread, spreads = np.ptp(first), np.ptp(others, axis=0)
    brightest = np.iinfo(np.uint8).max if is_whole(others) else 1
    last_is_colour = width % 3 == 0 and others[:, 2].min() >= 0 and others[:, 2].max() <= brightest
    if not spreads.all() or last_is_colour:
        return False
    is_sorted = (np.diff(first) >= 0).all()
    is_id = is_whole(first) and first.min() >= 0 and len(np.unique(first)) == len(first)
    is_share = first.min() >= 0 and first.max() <= 1 and ((others.min(0) < 0) | (others.max(0) > 1)).all()
    is_odd = not spreads.min() / ODD_SPREAD < spread < spreads.max() * ODD_SPREAD
    return bool(is_sorted or is_id or is_share or (is_odd and spreads.max() < ODD_SPREAD * spreads.min()))


def guess_directions(sample: np.ndarray, position: Columns, free: set[int], may_ask: bool) -> tuple[Columns, ...]:
    """Every three adjacent columns among `free` that hold directions."""
    triples = [(start, start + 1, start + 2) for start in sorted(free) if {start + 1, start + 2} <= free]
    found: list[Columns] = []
    for triple in triples:
        if not (found and triple[0] <= found[-1][-1]) and are_directions(sample[:, triple]):
            found.append(triple)
    for triple in triples if may_ask and not found else ():
        if are_unit(sample[:, triple]) and _cross_surface(sample[:, position], sample[:, triple]):
            before = ",".join("xyz"[position.index(at)] if at in position else "_" for at in range(triple[0]))
            raise InputError(
                f"could have normals or colours in columns {triple[0] + 1} to {triple[2] + 1}; add a header row,"
                f" or pass --columns {before},nx,ny,nz or --columns {before},r,g,b"
            )
    return tuple(found)


def _cross_surface(points: np.ndarray, vectors: np.ndarray) -> bool:
    is_valid = has_reading(points) & has_reading(vectors)
    points, vectors = points[is_valid], vectors[is_valid]
    offsets = points[:, None] - points
    distances = np.linalg.norm(offsets, axis=2)
    distances[distances == 0] = np.inf
    rows, nearest = np.arange(len(points)), distances.argmin(1) if len(points) else []
    cosines = np.abs((offsets[rows, nearest] * vectors).sum(1)) / distances[rows, nearest]
    return bool(cosines.sum() < ACROSS_SURFACE * len(cosines))
