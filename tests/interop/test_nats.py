"""examples/nats_jetstream.py against a real broker, which the test starts. Its consumer is killed again and again."""

import asyncio
import json
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

nats = pytest.importorskip("nats")

EXAMPLE = Path(__file__).parents[2] / "examples/nats_jetstream.py"
KILLS = 24


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def url(tmp_path: Path) -> Iterator[str]:
    program = shutil.which("nats-server") or pytest.skip("nats-server is not installed")
    # Port -1 is any free one, which the server then writes to a file.
    options = ["--addr", "127.0.0.1", "--port", "-1", "--ports_file_dir", tmp_path, "-js", "--store_dir", tmp_path]
    with subprocess.Popen([program, *options], stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: any(path.stat().st_size for path in tmp_path.glob("*.ports")))
            yield json.loads(next(tmp_path.glob("*.ports")).read_text())["nats"][0]
        finally:
            server.kill()


def document(number: int, chance: random.Random) -> bytes:
    """About 3 MB of items. The first has a gap of 5 MB, and the second an item that is too large for a message."""
    items = [{"n": n, "text": chance.randbytes(chance.randrange(3000)).hex()} for n in range(1000)]
    if number == 1:
        items[500]["text"] = "large " * 400_000
    gap = chance.randbytes(2_500_000 if number == 0 else 100).hex()
    return json.dumps({"number": number, "gap": gap, "items": items}, indent=1).encode()


def is_all_acknowledged(url: str) -> bool:
    async def ask() -> bool:
        async with await nats.connect(url) as client:
            info = await client.jetstream().consumer_info("documents", "defragmenter")
            return info.num_pending == 0 and info.num_ack_pending == 0

    return asyncio.run(ask())


def test_no_document_is_lost_when_the_consumer_is_killed(url: str, tmp_path: Path) -> None:
    chance = random.Random(19)
    received = tmp_path / "received"
    received.mkdir()
    example = [sys.executable, EXAMPLE, url]
    sent: list[bytes] = []
    logs: list[list[str]] = []

    def send(count: int) -> None:
        paths = [tmp_path / f"{n}.json" for n in range(count)]
        for path in paths:
            sent.append(document(len(sent), chance))
            path.write_bytes(sent[-1])
        subprocess.run([*example, "send", *paths], check=True)

    def consume(until: Callable[[], None]) -> None:
        command = [*example, "receive", received, "--max-bytes", "9MB", "--ack-wait", "2"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as consumer:
            try:
                assert consumer.stdout.readline() == "ready\n"
                until()
                assert consumer.poll() is None
            finally:
                consumer.kill()
            logs.append(consumer.stdout.read().splitlines())

    for kill in range(KILLS):
        # Four documents at a time are interleaved in the stream, and do not fit under the cap together.
        if kill % 6 == 0 or is_all_acknowledged(url):
            send(4)
        consume(until=lambda: time.sleep(chance.uniform(0, 0.3)))
    consume(until=lambda: wait_until(lambda: is_all_acknowledged(url)))

    assert sorted(path.read_bytes() for path in received.glob("*.json")) == sorted(sent)
    assert any(line.startswith("evicted") for log in logs for line in log)
    # Only the last document before a kill may come twice.
    deliveries = [[line for line in log if line.startswith("delivered")] for log in logs]
    assert len({line for run in deliveries for line in run}) == len(sent)
    assert sum(map(len, deliveries[:-1])) > 0, "the consumers that were killed did no work"
    for number, run in enumerate(deliveries):
        later = [line for later_run in deliveries[number + 1 :] for line in later_run]
        assert len(set(run)) == len(run) and not set(run[:-1]) & set(later)
