"""The user's cache folder, and writing into it so that no reader ever sees half a file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from vncore.errors import InputError
from vncore.io.atomic import writing_atomically

CACHE_VARIABLE = "RIST_CHOIR_CACHE"


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("rist-choir")).expanduser()


@contextmanager
def writing_to_cache(target: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `target` if the block succeeds. Processes may share the cache."""
    try:
        with writing_atomically(target, shared=True) as scratch:
            yield scratch
    except OSError as error:
        raise InputError(f"Cannot write {target} ({error}); set {CACHE_VARIABLE} to a writable folder") from error
