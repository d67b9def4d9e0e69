"""Downloads into the cache. A file that is already there is never fetched again, replaced or deleted."""

import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pooch
import requests
from tqdm import tqdm

from vncore.errors import InputError

from .cache import writing_atomically

SHAPENET_TERMS = (
    "The geometry is ShapeNet's, for non-commercial research and education only: https://shapenet.org/terms"
)

_CONNECT_AND_READ_TIMEOUTS = (3, 30)
_PARALLEL_DOWNLOADS = 8


class _DownloadError(Exception):
    pass


def download_archive(mirrors: Sequence[str], target: Path, sha256: str, notice: str, advice: str) -> None:
    """Fetch one large file from the first mirror that serves the right bytes."""
    if target.exists():
        return
    print(notice, file=sys.stderr)
    failures = []
    for url in mirrors:
        try:
            return _fetch(url, target, sha256, progressbar=True)
        except _DownloadError as error:
            failures.append(str(error))
    raise InputError(f"Cannot download {' or '.join(failures)}. {advice}")


def download_files(urls: Mapping[Path, str], notice: str, advice: str) -> None:
    """Fetch many small files. Each lands whole or not at all, so a second call resumes the first."""
    targets = [target for target in urls if not target.exists()]
    if not targets:
        return
    print(notice, file=sys.stderr)
    try:
        with ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool:
            # `map` cancels the remaining downloads when one fails.
            list(tqdm(pool.map(lambda target: _fetch(urls[target], target), targets), total=len(targets), unit="file"))
    except _DownloadError as error:
        raise InputError(f"Cannot download {error}. {advice}") from error


def _fetch(url: str, target: Path, sha256: str | None = None, progressbar: bool = False) -> None:
    downloader = pooch.HTTPDownloader(progressbar=progressbar, chunk_size=2**16, timeout=_CONNECT_AND_READ_TIMEOUTS)
    with writing_atomically(target) as scratch:
        try:
            downloader(url, str(scratch), None)
        except requests.HTTPError as error:
            assert error.response is not None
            raise _DownloadError(f"{url} (HTTP {error.response.status_code})") from error
        except requests.exceptions.ChunkedEncodingError as error:
            raise _DownloadError(f"{url} (the transfer was cut)") from error
        except requests.RequestException as error:
            raise _DownloadError(f"{url} (no connection: {type(error).__name__})") from error
        with scratch.open("rb") as file:
            if file.read(256).lstrip().startswith(b"<"):
                raise _DownloadError(f"{url} (got a web page in place of the file)")
        if sha256 is not None and pooch.file_hash(str(scratch)) != sha256:
            raise _DownloadError(f"{url} (wrong checksum)")
