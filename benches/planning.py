"""Times what `fragmenta.dask` shares out, on clusters of local processes. Arguments pick the races.

    store     planning one file on 1 and 8 workers, from a store that limits each reader
    scan      the rate at which one core plans a file that is in memory
    tasks     the cost of each block to the caller and the scheduler
    bzip2     a .xml.bz2 to Parquet on 1 and 2 workers
    write     restoring an edited document through the caller

BENCH_MB is the size of the input: 1,000 for `store`, and 256 for the others.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import fragmenta as fr
import fragmenta.dask as fd
import fsspec
from distributed import Client, LocalCluster
from inputs import cached
from slow_store import SlowStore

BLOCKS = 1000
SPLITS: list[tuple[str, fr.Splitter]] = [
    ("json-records", fr.Json()),
    ("xml-records", fr.Xml()),
    ("csv", fr.Csv()),
    ("csv", fr.Csv(batch=1000)),
]


def size(default: int) -> int:
    return int(os.environ.get("BENCH_MB", default)) * 10**6


@contextmanager
def cluster(workers: int) -> Iterator[None]:
    local = LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with local, Client(local) as client:
        # Imports are no part of the work.
        client.run(lambda: fd.read.__name__)
        yield


def timed(call: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call(*arguments, **options)
    return time.perf_counter() - start, result


def plan_here(splitter: fr.Splitter, path: Path, blocksize: int) -> tuple[int, int]:
    """Plans in this process, and gives the number of fragments and the bytes of all the summaries."""
    source, summary_bytes = fr.RangeSource(path), 0
    planning = splitter.planning(source, blocksize)
    while round_ := planning.tasks():
        for task in round_:
            summary = splitter.run_task(source, task)
            summary_bytes += len(summary)
            planning.submit(summary)
    return planning.finish()[-1].indexes.stop, summary_bytes


def store() -> None:
    fsspec.register_implementation("slow", SlowStore)
    seconds = {}
    for workers in (1, 8):
        with cluster(workers):
            for kind, splitter in SPLITS:
                path = cached(kind, size(1000))
                blocksize = path.stat().st_size // 32 + 1
                seconds[splitter, workers], bag = timed(fd.read, f"slow://{path}", splitter, blocksize=blocksize)
                last = bag.to_delayed()[-1].compute()[-1]
                assert last.count == splitter.dry_run(path).fragments
    for kind, splitter in SPLITS:
        path, (one, eight) = cached(kind, size(1000)), (seconds[splitter, workers] for workers in (1, 8))
        received = SlowStore.given_here + plan_here(splitter, path, path.stat().st_size // 32 + 1)[1]
        share = received / path.stat().st_size
        print(f"| {splitter} | {one:.1f} s | {eight:.1f} s | {one / eight:.1f}x | {share:.5%} |", flush=True)


def scan() -> None:
    for kind, splitter in SPLITS:
        path, start = cached(kind, size(256)), time.process_time()
        count, _ = plan_here(splitter.with_options(threads=1), path, 64 << 20)
        rate = path.stat().st_size / 1e6 / (time.process_time() - start)
        assert count == splitter.dry_run(path).fragments
        print(f"| {splitter} | {rate:.0f} MB per second of CPU time |", flush=True)


def tasks() -> None:
    path = cached("json-records", size(256))
    with cluster(2):
        start = time.process_time()
        bag = fd.read(path, fr.Json(), blocksize=path.stat().st_size // BLOCKS + 1)
        print(f"| {bag.npartitions} blocks | caller and scheduler: {time.process_time() - start:.1f} s of CPU time |")


def bzip2() -> None:
    path, seconds = cached("xml-records", size(256)), {}
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        packed = Path(folder, "records.xml.bz2")
        with packed.open("wb") as out:
            subprocess.run([shutil.which("lbzip2") or "bzip2", "-c", path], stdout=out, check=True)
        for workers in (1, 2):
            with cluster(workers):
                target, blocksize = Path(folder, str(workers)), size(256) // 16
                seconds[workers], done = timed(
                    fd.partition, packed, fr.Partition(to="parquet"), target, blocksize=blocksize
                )
                assert sum(summary.records_out for summary in done) == fr.Xml().dry_run(path).fragments
        alone, _ = timed(fr.Partition(to="parquet", threads=1).write, packed, Path(folder, "alone"))
    speedup = seconds[1] / seconds[2]
    print(f"| one worker {seconds[1]:.1f} s | two {seconds[2]:.1f} s | {speedup:.2f}x | no Dask {alone:.1f} s |")


def write() -> None:
    path = cached("json-records", size(256))
    with cluster(2), tempfile.TemporaryDirectory(dir=path.parent) as folder:
        for splitter in (fr.Json(), fr.Json(batch=1000)):
            start = time.process_time()
            seconds, _ = timed(fd.map, path, splitter, Path(folder, "out"), bytes, blocksize="16MB")
            own = time.process_time() - start
            assert Path(folder, "out").read_bytes() == path.read_bytes()
            megabytes = path.stat().st_size / 1e6
            print(
                f"| {splitter} | {megabytes / seconds:.0f} MB/s | the caller: {megabytes / own:.0f} MB per CPU second |"
            )


if __name__ == "__main__":
    for race in (store, scan, tasks, bzip2, write):
        if race.__name__ in sys.argv[1:] or not sys.argv[1:]:
            race()
