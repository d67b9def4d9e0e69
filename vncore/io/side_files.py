"""Telling labels, keypoints and notes from shapes, where they share an extension."""

import json
import re
from pathlib import Path

import numpy as np

from vncore.io.columns import LABEL_NAMES, find_name
from vncore.io.coordinates import speaks_of_coordinates
from vncore.io.numerals import as_number, is_missing
from vncore.io.shape import MIN_POINTS

GENERAL_SUFFIXES = (".txt", ".csv", ".tsv", ".asc")
PEEK_BYTES = 8192
PEEK_LINES = 8
_ANNOTATION_NAME = re.compile(r"(label|keypoint|landmark)s?", re.IGNORECASE)
_SEPARATORS = re.compile(r"[\s,;|\"]+")


def is_side_file(path: Path) -> bool:
    """Judged by its start. An empty or unreadable file counts as a shape, so that reading it reports the fault."""
    suffix = path.suffix.lower()
    if suffix not in (*GENERAL_SUFFIXES, ".npy") or not path.is_file():
        return False
    try:
        if _ANNOTATION_NAME.fullmatch(path.stem):
            return True
        if suffix == ".npy":
            array = np.load(path, mmap_mode="r")
            return array.dtype.names is None and np.squeeze(array).ndim < 2
        with path.open("rb") as file:
            start = file.read(PEEK_BYTES)
    except (OSError, ValueError, EOFError):
        return False
    return _holds_no_cloud(start.decode(json.detect_encoding(start), "replace"), len(start) < PEEK_BYTES)


def _holds_no_cloud(text: str, is_whole: bool) -> bool:
    lines = [line for line in text.splitlines() if line.strip(' \t";,|')][: None if is_whole else -1]
    if not lines:
        return False
    header = _SEPARATORS.split(lines[0].strip())
    rows = [list(filter(None, _SEPARATORS.split(line))) for line in lines[len(lines) // 2 :][-PEEK_LINES:]]
    counts = [sum(as_number(cell) is not None or is_missing(cell) for cell in row) for row in rows]
    if is_whole and len(lines) < MIN_POINTS and all(count < len(row) for count, row in zip(counts, rows, strict=True)):
        return not (len(lines) == 1 and speaks_of_coordinates(header))  # A few named keypoints, or a note.
    if speaks_of_coordinates(header):
        return False
    return 2 * sum(count >= 3 for count in counts) < len(rows) or (
        len(header) <= 3 and find_name(header, LABEL_NAMES) is not None
    )
