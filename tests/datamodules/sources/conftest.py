import socket
from pathlib import Path

import pytest

from datamodules.sources import download, keypointnet, shapenetpart


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("RIST_CHOIR_CACHE", str(folder))
    return folder


@pytest.fixture
def download_from(monkeypatch):
    def redirect(url):
        monkeypatch.setattr(download, "RETRY_WAITS", (0, 0, 0))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(shapenetpart, "MIRRORS", [f"{url}/first.zip", f"{url}/second.zip"])
        monkeypatch.setattr(keypointnet, "DATA_URL", url)
        monkeypatch.setattr(keypointnet, "SPLITS_URL", url)

    return redirect


@pytest.fixture(autouse=True)
def offline(download_from):
    """Downloads go to a local port that nothing listens on, unless a test starts a server."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        download_from(f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


@pytest.fixture
def real_data():
    folder = Path(__file__).parents[4] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"needs the real data in {folder}")
    return folder
