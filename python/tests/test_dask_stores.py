"""`fragmenta.dask` on HTTP, WebHDFS and FTP, with a server for each on loopback."""

import json
import os
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import fragmenta as fr
import pytest

pytest.importorskip("dask")

import dask
import fragmenta.dask as fd

TABLE = b"id,state\n" + b"1,NY\n" * 1000


@pytest.fixture(autouse=True)
def on_this_thread() -> Iterator[None]:
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def stored(tmp_path: Path) -> Path:
    (tmp_path / "a.csv").write_bytes(TABLE)
    os.utime(tmp_path / "a.csv", (1e9, 1e9))
    return tmp_path / "a.csv"


@pytest.fixture
def port(stored: Path) -> Iterator[int]:
    """That of a server which gives the one file for any path: in ranges, and as WebHDFS does."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            query, body, status = parse_qs(urlsplit(self.path).query), stored.read_bytes(), 200
            if query.get("op") == ["GETFILESTATUS"]:
                details = {"type": "FILE", "length": len(body), "modificationTime": stored.stat().st_mtime * 1000}
                body = json.dumps({"FileStatus": details}).encode()
            elif query.get("op") == ["OPEN"]:
                body = body[int(query["offset"][0]) :][: int(query["length"][0])]
            elif wanted := self.headers["Range"]:
                first, last = map(int, wanted.removeprefix("bytes=").split("-"))
                body, status = body[first : last + 1], 206
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", str(stored.stat().st_mtime))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.server_port
        server.shutdown()


def assert_a_change_is_noticed(url: str, stored: Path) -> str:
    bag = fd.read(url, fr.Csv(), blocksize=2000)
    assert bag.count().compute() == 1000
    stored.write_bytes(TABLE.replace(b"NY", b"CA"))
    with pytest.raises(OSError, match="has changed") as caught:
        bag.count().compute()
    return str(caught.value)


def test_a_signature_stays_out_of_attributes_and_errors(port: int, stored: Path, tmp_path: Path) -> None:
    pytest.importorskip("aiohttp")
    url = f"http://127.0.0.1:{port}/new%20sales.csv?scope=2027/eu&signature=secret*"
    [row] = fd.read(url, fr.Csv()).take(1)
    assert row.attributes["filename"] == "new sales.csv" and b"secret" not in row.pack()
    summaries = fd.partition(url, fr.Partition({"state": "state"}), tmp_path / "out", blocksize=2000)
    assert len(summaries) > 1 and "secret" not in str([summary.files for summary in summaries])
    with pytest.raises(fr.FormatError) as caught:
        fd.read(url, fr.Json()).compute()
    assert "secret" not in str(caught.value) + assert_a_change_is_noticed(url, stored)


def test_a_change_on_webhdfs_is_noticed(port: int, stored: Path) -> None:
    pytest.importorskip("requests")
    assert_a_change_is_noticed(f"webhdfs://127.0.0.1:{port}/a.csv", stored)


def test_a_change_on_ftp_is_noticed(stored: Path) -> None:
    pytest.importorskip("pyftpdlib")
    from pyftpdlib import authorizers, handlers, servers

    class Handler(handlers.FTPHandler):
        authorizer = authorizers.DummyAuthorizer()
        authorizer.add_anonymous(str(stored.parent))

    server, is_done = servers.FTPServer(("127.0.0.1", 0), Handler), threading.Event()

    def serve() -> None:
        while not is_done.is_set():
            server.serve_forever(timeout=0.01, blocking=False)
        server.close_all()

    serving = threading.Thread(target=serve)
    serving.start()
    try:
        assert_a_change_is_noticed(f"ftp://127.0.0.1:{server.address[1]}/a.csv", stored)
    finally:
        is_done.set()
        serving.join()
