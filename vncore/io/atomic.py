"""The one way in which a file is replaced."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def writing_atomically(path: Path, shared: bool = False) -> Iterator[Path]:
    """A scratch path that replaces `path` in one step if the block succeeds, so a kill leaves the old file or the new.

    The scratch name is fixed, so that the next write clears what a killed one left. If `shared`, several processes
    may write `path` at once, and each gets its own.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex + '-' if shared else ''}{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
