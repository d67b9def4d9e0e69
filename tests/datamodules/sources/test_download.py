import hashlib
import shutil
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest

from datamodules.sources import download, load_split, prepare, shapenetpart
from tests.datamodules.sources.checks import assert_same, error_of
from tests.tiny_data import write_keypointnet, write_shapenetpart_text

FAULTS = {"404": "HTTP 404", "page": "web page", "cut": "was cut"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path[1:]
        self.server.requested.append(name)
        fault = self.server.faults.get(name)
        if isinstance(fault, list):
            fault = fault.pop(0) if fault else None
        if fault and fault[:3].isdecimal():
            self.send_response(int(fault[:3]))
            self.send_header("Retry-After", fault[4:])
            return self.end_headers()
        body = b"\n<!DOCTYPE html><p>Please log in" if fault == "page" else (self.server.folder / name).read_bytes()
        body = body[:-1] if fault == "short" else body
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, download_from):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False) as server:
        server.folder, server.faults, server.requested, server.request_queue_size = tmp_path, {}, [], 64
        server.server_bind(), server.server_activate()
        download_from(f"http://127.0.0.1:{server.server_port}")
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def archive(tmp_path, monkeypatch):
    write_shapenetpart_text(tmp_path / "release", counts=(2, 1, 1))
    path = Path(shutil.make_archive(tmp_path / "first", "zip", tmp_path, "release"))
    shutil.copy(path, tmp_path / "second.zip")
    monkeypatch.setattr(shapenetpart, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    return path


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_shapenetpart_downloads_once_from_a_working_mirror(server, archive, capsys):
    server.faults["first.zip"] = "404"
    prepare("shapenetpart", None, ["airplane"])
    shapes = load_split("shapenetpart", None, ["airplane"], "train")
    assert_same(shapes, load_split("shapenetpart", archive, None, "train"))
    assert server.requested == ["first.zip", "second.zip"]
    printed = capsys.readouterr().err
    assert printed.count("non-commercial") == 1 and "100%" in printed


@pytest.mark.parametrize(("fault", "cause"), [*FAULTS.items(), ("short", "checksum")])
def test_a_failed_archive_leaves_nothing(fault, cause, server, archive, cache):
    server.faults = {"first.zip": fault, "second.zip": fault}
    message = error_of(prepare, "shapenetpart", None, None)
    assert cause in message and "first.zip" in message and str(cache) in message
    assert not files_in(cache)


def test_passing_faults_are_retried_after_the_wait_that_the_server_names(server, archive, monkeypatch):
    waits = []
    monkeypatch.setattr(download, "time", SimpleNamespace(monotonic=lambda: sum(waits), sleep=waits.append))
    monkeypatch.setattr(download, "RETRY_WAITS", (1, 2, 3))
    server.faults["first.zip"] = ["503", "429 70", "cut"]
    prepare("shapenetpart", None, ["airplane"])
    assert server.requested == ["first.zip"] * 4 and waits == [1, 70, 3]


def test_a_long_rate_limit_is_reported_and_not_pressed_on(server, archive):
    server.faults = {"first.zip": "429 3600", "second.zip": "429 3600"}
    assert "HTTP 429, and the server asks to wait 3,600 s" in error_of(prepare, "shapenetpart", None, None)
    assert server.requested == ["first.zip", "second.zip"]


def test_a_users_own_archive_is_used_and_kept_even_if_damaged(server, archive, cache):
    own = cache / "shapenetpart" / shapenetpart.ARCHIVE
    own.parent.mkdir()
    own.write_bytes(archive.read_bytes()[:500])
    assert str(own) in error_of(prepare, "shapenetpart", None, None)
    assert own.stat().st_size == 500
    shutil.make_archive(own.with_suffix(""), "zip", archive.parent / "release")
    assert len(load_split("shapenetpart", None, None, "train")) == 2
    assert own.exists() and not server.requested


@pytest.mark.parametrize(("fault", "cause"), FAULTS.items())
def test_keypointnet_fetches_only_its_categories_and_resumes(fault, cause, server, cache, capsys):
    write_keypointnet(server.folder, ["knife", "motorbike", "chair"], (2, 1, 1), point_count=100)
    file, categories = "pcds/03790512/val0.pcd", ["motorbike", "knife"]
    server.faults[file] = fault
    message = error_of(prepare, "keypointnet", None, categories)
    assert file in message and cause in message
    assert "non-commercial" in capsys.readouterr().err
    for path in files_in(cache):
        assert path.read_bytes() == (server.folder / path.relative_to(cache / "keypointnet")).read_bytes()

    server.faults.clear()
    shapes = load_split("keypointnet", None, categories, "val")
    assert_same(shapes, load_split("keypointnet", server.folder, categories, "val"))
    assert server.requested.count(file) == (5 if fault == "cut" else 2)
    assert len(server.requested) == len(set(server.requested)) + server.requested.count(file) - 1
    assert not [name for name in server.requested if "03001627" in name or "chair" in name]


@pytest.mark.parametrize("dataset", ["shapenetpart", "keypointnet"])
def test_offline_says_what_to_fetch_and_where_to_put_it(dataset, cache):
    start = time.monotonic()
    message = error_of(prepare, dataset, None, ["airplane"])
    assert time.monotonic() - start < 10
    assert "no connection" in message and str(cache / dataset) in message and "--data.root" in message
    assert not files_in(cache)


@pytest.mark.parametrize("dataset", ["shapenetpart", "keypointnet"])
def test_a_misspelt_category_downloads_nothing(dataset, server):
    assert "available: airplane" in error_of(prepare, dataset, None, ["aeroplane"])
    assert not server.requested
