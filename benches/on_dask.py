"""The actions of `fragmenta.dask`, on a cluster of local processes that each have one thread.

dask_plan        plans a file in `blocks`, from a `store`: `file`, or `slow` for one that limits each reader
dask_map         passes each fragment through `bytes`, and writes the document
dask_partition   converts a file's records, into a folder
"""

import atexit
import logging
import os
from functools import partial

import fragmenta as fr
import fragmenta.dask as fd
import fsspec
from answers import Answer, Options, Task, counted, written
from dask.bag import Bag
from distributed import Client, LocalCluster
from slow_store import SlowStore

BLOCKSIZE = 16_000_000


def summary_bytes(splitter: fr.Splitter, path: str, blocksize: int) -> int:
    """What the workers of a plan send to its caller."""
    source, total = fr.RangeSource(path), 0
    planning = splitter.planning(source, blocksize)
    while tasks := planning.tasks():
        for summary in map(partial(splitter.run_task, source), tasks):
            total += len(summary)
            planning.submit(summary)
    return total


def plan(splitter: fr.Splitter, path: str, store: str, blocks: int) -> Task:
    def answer(bag: Bag) -> Answer:
        received = SlowStore.given_here + summary_bytes(splitter, path, blocksize)
        count = bag.to_delayed()[-1].compute()[-1].count
        assert count == splitter.dry_run(path).fragments
        return counted(count) | {"output_mb": received / 1e6}

    fsspec.register_implementation("slow", SlowStore)
    blocksize = os.path.getsize(path) // blocks + 1
    return partial(fd.read, f"{store}://{path}", splitter, blocksize=blocksize), answer


def task(splitter: fr.Splitter, action: str, options: Options, source: str, output: str) -> Task:
    workers = int(options.pop("workers"))
    # Two clusters run at once, so neither takes the usual port.
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    cluster = LocalCluster(n_workers=workers, threads_per_worker=1, silence_logs=logging.ERROR, **local)
    client = Client(cluster)
    atexit.register(cluster.close)
    atexit.register(client.close)
    # Imports are no part of the work.
    client.run(lambda: fd.read.__name__)
    match action:
        case "dask_plan":
            return plan(splitter, source, options["store"], int(options["blocks"]))
        case "dask_map":
            return partial(fd.map, source, splitter, output, bytes, blocksize=BLOCKSIZE), written
    return partial(fd.partition, source, fr.Partition(**options), output, blocksize=BLOCKSIZE), written
