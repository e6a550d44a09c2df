"""Times `fragmenta.dask.read` beside the best that Dask does alone, on clusters of one and two local processes.

Both sides parse each item and sum one of its fields, and must agree. A time covers planning too. The arguments and the
BENCH_ variables are those of the Rust benchmarks (see src/lib.rs), but inputs are 2,000 MB and there is one round.
"""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import dask.bag
import fragmenta as fr
import fragmenta.dask as fd
import ijson
import msgspec
from dask.bag import Bag
from distributed import Client, LocalCluster
from lxml import etree

HERE = Path(__file__).resolve().parent
MEGABYTES = int(os.environ.get("BENCH_MB", 2000))
# Small inputs get as many tasks as it takes to share them fairly.
BLOCKSIZE = min(64 << 20, MEGABYTES * 10**6 // 8)
Reader = Callable[[Path], Bag]


def generated(kind: str) -> Path:
    seed = os.environ.get("BENCH_SEED", 1)
    path = Path(os.environ.get("BENCH_DATA", HERE.parent / "target/bench-data"), f"{kind}-{MEGABYTES}MB-seed{seed}")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".partial")
        command = [sys.executable, HERE / "gen.py", kind, unfinished, f"--mb={MEGABYTES}", f"--seed={seed}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        unfinished.rename(path)
    # So that no runner is the one to fill the page cache.
    with path.open("rb") as file:
        while file.read(1 << 24):
            pass
    return path


def ijson_items(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        yield from ijson.get_backend("yajl2_c").items(file, "item", use_float=True)


def lxml_items(path: Path) -> Iterator[Any]:
    for _, element in etree.iterparse(path, tag="{*}record"):
        yield element
        element.clear()
        while element.getprevious() is not None:
            del element.getparent()[0]


def one_task(items: Callable[[Path], Iterable[Any]], path: Path) -> Bag:
    return dask.bag.from_sequence([path]).map(items).flatten()


def ours(splitter: fr.Splitter, path: Path) -> Bag:
    """With one thread, planning gets no core that its worker lacks."""
    return fd.read(path, splitter.with_options(threads=1), blocksize=BLOCKSIZE)


def parsing(parse: Callable[[bytes], Any], splitter: fr.Splitter) -> Reader:
    return lambda path: ours(splitter, path).map(bytes).map(parse)


def parsing_batches(parse: Callable[[bytes], Iterable[Any]], splitter: fr.Splitter) -> Reader:
    return lambda path: parsing(parse, splitter.with_options(batch=100))(path).flatten()


def parse_xml(content: bytes) -> Any:
    return etree.fromstring(content)


# For each input: the work on an item, the peer, and ours.
RACES: dict[str, tuple[Callable[[Any], int], dict[str, Reader]]] = {
    "json-records": (
        lambda order: order["id"],
        {
            "ijson": partial(one_task, ijson_items),
            "json.loads": parsing(json.loads, fr.Json()),
            "json.loads, batch=100": parsing_batches(json.loads, fr.Json()),
            "msgspec": parsing(msgspec.json.decode, fr.Json()),
        },
    ),
    "xml-records": (
        lambda record: int(record.get("id")),
        {
            "lxml iterparse": partial(one_task, lxml_items),
            "lxml": parsing(parse_xml, fr.Xml()),
            "lxml, batch=100": parsing_batches(parse_xml, fr.Xml()),
        },
    ),
    "log": (
        len,
        {
            "read_text": partial(dask.bag.read_text, blocksize=BLOCKSIZE),
            "Fragment.text": lambda path: ours(fr.Lines(), path).map(fr.Fragment.text),
        },
    ),
}


def race(kind: str, workers: int) -> None:
    """The runners take turns, and each one's best time counts."""
    path, (work, readers) = generated(kind), RACES[kind]
    best, totals = dict.fromkeys(readers, (math.inf, math.inf)), set()
    for _ in range(int(os.environ.get("BENCH_ROUNDS", 1))):
        for name, reader in readers.items():
            start = time.perf_counter()
            bag = reader(path)
            planning = time.perf_counter() - start
            totals.add(bag.map(work).sum().compute())
            best[name] = min(best[name], (time.perf_counter() - start, planning))
            assert len(totals) == 1, f"{kind}: {name} disagrees"
    (peer, (theirs, _)), *own = best.items()
    megabytes = path.stat().st_size / 1e6
    rates = "; ".join(
        f"{name} {megabytes / whole:.0f} (**{theirs / whole:.2f}x**, planning {megabytes / planning:.0f})"
        for name, (whole, planning) in own
    )
    print(f"| Dask, {workers} of 2 workers | {kind} | MB/s | {peer} {megabytes / theirs:.0f} | {rates} |", flush=True)


def main() -> None:
    for workers in (1, 2):
        kinds = [kind for kind in RACES if all(word in f"{kind} workers={workers}" for word in sys.argv[1:])]
        if not kinds:
            continue
        cluster = LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        with cluster, Client(cluster):
            for kind in kinds:
                race(kind, workers)


if __name__ == "__main__":
    main()
