"""`fragmenta.dask` on S3, against a SeaweedFS server that the tests start on loopback."""

import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fragmenta as fr
import pytest
from test_dask import ARRAY, BLOCK, FILES, JSONL, RECORDS, SPLITS, assert_split_alike, fd, layout
from test_dask import client as client
from test_dask import data as data

fsspec = pytest.importorskip("fsspec")


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def s3(tmp_path_factory: pytest.TempPathFactory) -> Iterator[dict[str, Any]]:
    """The storage options of a server whose bucket `data` holds `FILES`."""
    if shutil.which("weed") is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("SeaweedFS's `weed` is not on the PATH")
    folder = tmp_path_factory.mktemp("weed")
    identity = {"name": "test", "credentials": [{"accessKey": "dummy", "secretKey": "dummy"}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{service}.port{kind}" for service in ["master", "volume", "filer", "s3"] for kind in ["", ".grpc"]]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = ["weed", "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none"]
    command += ["-dir=.", "-master.volumeSizeLimitMB=16", "-volume.max=32", "-volume.minFreeSpace=0"]
    command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", *(f"-{name}={port}" for name, port in ports.items())]
    # With a key, a region and an endpoint, the client has no reason to ask any other address.
    options = {"key": "dummy", "secret": "dummy", "endpoint_url": f"http://127.0.0.1:{ports['s3.port']}"}
    options |= {"client_kwargs": {"region_name": "us-east-1"}, "config_kwargs": {"proxies": {}}}
    with (folder / "log").open("wb") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + 60
            while not is_listening(ports["s3.port"]):
                assert server.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
                time.sleep(0.1)
            store = fsspec.filesystem("s3", **options)
            store.mkdir("data")
            # One at a time, since uploads that race for a bucket's first volume may be refused.
            for name, content in FILES.items():
                store.pipe(f"data/{name}", content)
            yield options
        finally:
            # To stop it gently takes long, but this leaves its sockets' files behind.
            server.kill()
            for port in ports.values():
                for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                    path.unlink()


@pytest.mark.parametrize(("name", "splitter"), [SPLITS[0], SPLITS[4], SPLITS[7], SPLITS[8]], ids=str)
def test_read_equals_one_machine(s3: dict[str, Any], data: Path, name: str, splitter: fr.Splitter) -> None:
    bag = fd.read(f"s3://data/{name}", splitter, blocksize=BLOCK, storage_options=s3)
    assert bag.npartitions > 2
    assert_split_alike(bag.compute(), splitter, data / name)


def test_tasks_ask_for_their_own_range(s3: dict[str, Any], monkeypatch: pytest.MonkeyPatch) -> None:
    bag = fd.read("s3://data/array.json", fr.Json(), blocksize=BLOCK, storage_options=s3)
    store = fsspec.get_filesystem_class("s3")
    asked, call = [], store._call_s3

    async def spy(self: Any, method: str, *arguments: Any, **request: Any) -> Any:
        if method == "get_object":
            asked.append(request["Range"])
        return await call(self, method, *arguments, **request)

    monkeypatch.setattr(store, "_call_s3", spy)
    assert bag.count().compute(scheduler="sync") == len(RECORDS)
    spans = sorted([int(number) for number in request.removeprefix("bytes=").split("-")] for request in asked)
    assert len(spans) == bag.npartitions
    assert [first for first, _ in spans] + [len(ARRAY)] == [0] + [last + 1 for _, last in spans]


def test_globs_compression_and_partition(s3: dict[str, Any], data: Path, tmp_path: Path) -> None:
    fsspec.filesystem("s3", **s3).pipe("data/orders.csv.gz", (data / "orders.csv.gz").read_bytes())
    bag = fd.read("s3://data/orders.csv*", fr.Csv(), blocksize=BLOCK, storage_options=s3)
    assert [each.content for each in fd.defragment(bag).compute()] == [FILES["orders.csv"]] * 2
    partitioner = fr.Partition({"state": "/state"})
    partitioner.write(data / "orders.csv", tmp_path / "one")
    fd.partition("s3://data/orders.csv", partitioner, tmp_path / "many", blocksize=BLOCK, storage_options=s3)
    assert layout(tmp_path / "many") == layout(tmp_path / "one")


def test_errors(s3: dict[str, Any]) -> None:
    store = fsspec.filesystem("s3", **s3)
    store.pipe("data/changing", JSONL)
    bag = fd.read("s3://data/changing", fr.Lines(), blocksize=BLOCK, storage_options=s3)
    store.pipe("data/changing", JSONL.upper())
    with pytest.raises(OSError, match="has changed"):
        bag.count().compute()
    with pytest.raises(FileNotFoundError):
        fd.read("s3://data/absent", fr.Lines(), storage_options=s3)
    with pytest.raises(PermissionError):
        fd.read("s3://data/changing", fr.Lines(), storage_options=s3 | {"secret": "wrong"})
