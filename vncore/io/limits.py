"""How large an input may be, and the guard that every reader runs under."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vncore.errors import InputError

MAX_BYTES = 512 * 2**20
MAX_POINTS = 10_000_000
MAX_FACES = 20_000_000
"""A polygon counts as the triangles that it is cut into."""
MAX_VALUES = 100_000_000
"""Words or cells in a text file."""
MAX_KEYPOINTS = 100_000
MAX_NAME_BYTES = 1000
"""Of a label or a keypoint's name."""
MAX_CONCAVE_CORNERS = 10_000
"""The time to cut a concave face into triangles grows with the square of its corners."""


def check_size(byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise InputError(
            f"holds or unpacks to {byte_count / 2**20:,.0f} MiB, above the limit of {MAX_BYTES // 2**20} MiB"
        )


def check_counts(points: int, faces: int = 0) -> None:
    for count, limit, things in ((points, MAX_POINTS, "points"), (faces, MAX_FACES, "faces")):
        if count > limit:
            raise InputError(f"has {count:,} {things}, above the limit of {limit:,}")


def check_keypoint_count(count: int) -> None:
    if not 0 < count <= MAX_KEYPOINTS:
        raise InputError(f"there are {count:,} keypoints; the limit is 1 to {MAX_KEYPOINTS:,}")


def check_values(count: int) -> None:
    if count > MAX_VALUES:
        raise InputError(f"has more values than the limit of {MAX_VALUES:,}")


def check_complete(found: int, announced: int, things: str) -> None:
    if not 0 <= announced <= found:
        raise InputError(f"is cut short: its header announces {announced:,} {things}, but it holds {found:,}")


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Put the file's name ahead of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Refuse a missing, empty or oversized file, and turn any failure to parse it into one line that names it."""
    try:
        if not path.is_file():
            raise InputError("is not a file" if path.exists() else "no such file")
        if not path.stat().st_size:
            raise InputError("is empty")
        check_size(path.stat().st_size)
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    except MemoryError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except Exception as error:  # On a damaged file, parsers raise whatever their internals happen to.
        cause = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(f"{path}: is damaged or not a {path.suffix[1:].upper()} file ({cause})") from error
