"""Files by address, from a server on this machine."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pooch
import pytest

from rdsb.errors import InputError
from rdsb.marginals.files.fetch import fetch

CONTENT = b"lat,lon\n10,20\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.faults:
            return self.send_error(self.server.faults.pop())
        if self.path == "/chunked.csv":
            return self.send_in_chunks()
        self.send_response(404 if self.path == "/absent.csv" else 200)
        self.send_header("Content-Length", 2**40 if self.path == "/huge.csv" else len(CONTENT))
        self.end_headers()
        self.wfile.write(bytes(2**17) if self.path == "/huge.csv" else CONTENT)

    def send_in_chunks(self):
        self.protocol_version = "HTTP/1.1"
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.wfile.write(b"".join(b"1\r\n%c\r\n" % byte for byte in CONTENT) + b"0\r\n\r\n")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("RDSB_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.faults = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_is_cached_and_a_damaged_copy_replaced(server, tmp_path):
    url = f"{server.url}/a.csv?raw=1"
    path = fetch(url, SHA256)
    assert path.is_relative_to(tmp_path / "cache")
    assert (fetch(url, SHA256), len(server.requests)) == (path, 1)
    path.write_text("damaged")
    assert fetch(url, SHA256).read_bytes() == CONTENT


def test_an_address_cannot_name_a_place_outside_the_cache(server, tmp_path):
    path = fetch(f"{server.url}/..%2F..%2F..%2Fa.csv", SHA256)
    assert path.resolve().is_relative_to(tmp_path / "cache" / "data")


@pytest.mark.parametrize("name", ["COLVAR", "stateA.COLVAR"])
def test_the_data_folder_comes_first(server, tmp_path, monkeypatch, name):
    monkeypatch.setenv("RDSB_DATA_DIR", str(tmp_path))
    (tmp_path / "another.COLVAR").write_text("another")
    (tmp_path / name).write_bytes(CONTENT)
    assert (fetch(f"{server.url}/COLVAR", SHA256), server.requests) == (tmp_path / name, [])


def test_a_wrong_file_in_the_data_folder(server, tmp_path, monkeypatch):
    monkeypatch.setenv("RDSB_DATA_DIR", str(tmp_path))
    (tmp_path / "a.csv").write_text("another")
    with pytest.raises(InputError, match=f"a.csv: its sha256 is .* but {SHA256}"):
        fetch(f"{server.url}/a.csv", SHA256)


@pytest.mark.parametrize(
    ("name", "sha256", "message"),
    [("a.csv", "0" * 64, SHA256), ("absent.csv", SHA256, "404"), ("huge.csv", SHA256, "limit")],
)
def test_a_failed_download_leaves_nothing(server, tmp_path, name, sha256, message):
    with pytest.raises(InputError, match=message):
        fetch(f"{server.url}/{name}", sha256)
    assert not any(path.is_file() for path in (tmp_path / "cache").rglob("*"))


def test_without_a_connection_the_error_says_what_to_put_where(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=r"no connection.*name it a\.csv.*RDSB_DATA_DIR"):
        fetch(f"{server.url}/a.csv", SHA256)


def test_offline_serves_the_cache_only(server, monkeypatch):
    cached = fetch(f"{server.url}/a.csv", SHA256)
    monkeypatch.setenv("RDSB_OFFLINE", "1")
    monkeypatch.setattr(pooch.HTTPDownloader, "__call__", lambda *_: pytest.fail("a download"))
    assert fetch("https://data.invalid/a.csv", SHA256) == cached
    with pytest.raises(InputError, match="RDSB_OFFLINE"):
        fetch("https://data.invalid/b.csv", SHA256)


def test_the_limit_counts_bytes_however_they_are_sent(server, monkeypatch):
    monkeypatch.setattr("rdsb.marginals.files.fetch.MAX_BYTES", len(CONTENT) - 1)
    with pytest.raises(InputError, match="limit"):
        fetch(f"{server.url}/chunked.csv", SHA256)
    monkeypatch.setattr("rdsb.marginals.files.fetch.MAX_BYTES", len(CONTENT))
    assert fetch(f"{server.url}/chunked.csv", SHA256).read_bytes() == CONTENT


def test_only_a_passing_fault_is_retried_and_not_for_ever(server, monkeypatch):
    monkeypatch.setattr("rdsb.marginals.files.fetch._SECONDS_BEFORE_RETRIES", (0, 0))
    for status, requests in ((503, 3), (403, 1)):
        server.faults, server.requests = [status] * 9, []
        with pytest.raises(InputError, match=f"answered {status}"):
            fetch(f"{server.url}/a.csv", SHA256)
        assert len(server.requests) == requests
    server.faults = [503, 429]
    assert fetch(f"{server.url}/a.csv", SHA256).read_bytes() == CONTENT
