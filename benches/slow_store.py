"""A store for fsspec that limits each reader, as an object store does."""

import os
import time
from typing import Any

import fsspec

BYTES_PER_SECOND = 50e6
LATENCY = 0.02


class SlowStore(fsspec.AbstractFileSystem):
    """Local files, of which each reader gets `BYTES_PER_SECOND` after `LATENCY`."""

    protocol = "slow"
    given_here = 0
    """The bytes that this process has been given."""

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        return {"name": path, "size": os.path.getsize(path), "type": "file"}

    def cat_file(self, path: str, start: int = 0, end: int = 0, **_: Any) -> bytes:
        due = time.perf_counter() + LATENCY + (end - start) / BYTES_PER_SECOND
        with open(path, "rb") as file:
            content = os.pread(file.fileno(), end - start, start)
        SlowStore.given_here += len(content)
        time.sleep(max(0, due - time.perf_counter()))
        return content
