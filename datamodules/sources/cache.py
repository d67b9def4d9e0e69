"""The user's cache folder, and writing into it so that no reader ever sees half a file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from vncore.errors import InputError

CACHE_VARIABLE = "RIST_CHOIR_CACHE"


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("rist-choir")).expanduser()


@contextmanager
def writing_atomically(target: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `target` if the block succeeds, and vanishes if it fails."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
            yield Path(scratch, target.name)
            Path(scratch, target.name).replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {target} ({error}); set {CACHE_VARIABLE} to a writable folder") from error
