"""Downloads into the cache. A file that is already there is never fetched again, replaced or deleted."""

import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path

import pooch
import requests
from tqdm import tqdm
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from vncore.errors import InputError

from .cache import writing_to_cache

SHAPENET_TERMS = (
    "The geometry is ShapeNet's, for non-commercial research and education only: https://shapenet.org/terms"
)

_CONNECT_AND_READ_TIMEOUTS = (3, 30)
_PARALLEL_DOWNLOADS = 8
RETRY_WAITS = (1, 4, 16)
"""Seconds before each further try, unless the server names a time."""
_LONGEST_WAIT = 600
"""Rate limits usually lift within minutes. For a longer one, the user is told when to come back."""
_PASSING_FAULTS = {
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.INTERNAL_SERVER_ERROR,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
}


class _DownloadError(Exception):
    def __init__(self, message: str, may_pass: bool = False, wait: float | None = None) -> None:
        super().__init__(message)
        self.may_pass, self.wait = may_pass, wait


class _Fetcher:
    """Tries again after a fault that may pass. All threads wait together, since a server limits them as one."""

    def __init__(self) -> None:
        self._resume_at = 0.0
        self._failure: _DownloadError | None = None

    def fetch(self, url: str, target: Path, sha256: str | None = None, progressbar: bool = False) -> None:
        for usual_wait in (*RETRY_WAITS, None):
            while (remaining := self._resume_at - time.monotonic()) > 0:
                time.sleep(remaining)
            if self._failure:
                raise self._failure
            try:
                return _fetch(url, target, sha256, progressbar)
            except _DownloadError as error:
                if not error.may_pass or usual_wait is None or (error.wait or 0) > _LONGEST_WAIT:
                    self._failure = error
                    raise
                wait = usual_wait if error.wait is None else error.wait
                if time.monotonic() >= self._resume_at:
                    print(f"Cannot download {error}; trying again in {wait:.0f} s", file=sys.stderr)
                self._resume_at = max(self._resume_at, time.monotonic() + wait)


def download_archive(mirrors: Sequence[str], target: Path, sha256: str, notice: str, advice: str) -> None:
    """Fetch one large file from the first mirror that serves the right bytes."""
    if target.exists():
        return
    print(notice, file=sys.stderr)
    failures = []
    for url in mirrors:
        try:
            return _Fetcher().fetch(url, target, sha256, progressbar=True)
        except _DownloadError as error:
            failures.append(str(error))
    raise InputError(f"Cannot download {' or '.join(failures)}. {advice}")


def download_files(urls: Mapping[Path, str], notice: str, advice: str) -> None:
    """Fetch many small files. Each lands whole or not at all, so a second call resumes the first."""
    targets = [target for target in urls if not target.exists()]
    if not targets:
        return
    print(notice, file=sys.stderr)
    fetch = _Fetcher().fetch
    try:
        with ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool:
            # `map` cancels the remaining downloads when one fails.
            list(tqdm(pool.map(lambda target: fetch(urls[target], target), targets), total=len(targets), unit="file"))
    except _DownloadError as error:
        raise InputError(f"Cannot download {error}. {advice}") from error


def _refusal(url: str, response: requests.Response) -> _DownloadError:
    try:
        wait = Retry().parse_retry_after(response.headers["Retry-After"])
    except (KeyError, InvalidHeader):
        wait = None
    advice = f", and the server asks to wait {wait:,.0f} s" if wait else ""
    return _DownloadError(f"{url} (HTTP {response.status_code}{advice})", response.status_code in _PASSING_FAULTS, wait)


def _fetch(url: str, target: Path, sha256: str | None, progressbar: bool) -> None:
    downloader = pooch.HTTPDownloader(progressbar=progressbar, chunk_size=2**16, timeout=_CONNECT_AND_READ_TIMEOUTS)
    with writing_to_cache(target) as scratch:
        try:
            downloader(url, str(scratch), None)
        except requests.HTTPError as error:
            assert error.response is not None
            raise _refusal(url, error.response) from error
        except requests.exceptions.ChunkedEncodingError as error:
            raise _DownloadError(f"{url} (the transfer was cut)", may_pass=True) from error
        except requests.RequestException as error:
            raise _DownloadError(f"{url} (no connection: {type(error).__name__})", may_pass=True) from error
        with scratch.open("rb") as file:
            if file.read(256).lstrip().startswith(b"<"):
                raise _DownloadError(f"{url} (got a web page in place of the file)")
        if sha256 is not None and pooch.file_hash(str(scratch)) != sha256:
            raise _DownloadError(f"{url} (wrong checksum)")
