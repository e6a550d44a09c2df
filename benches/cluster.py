"""Times `fragmenta.dask.read` beside the best that Dask does alone, on clusters of one and two local processes.

Both sides parse each item and sum one of its fields, and must agree. A time covers planning too. Arguments pick races
by their words. The BENCH_ variables are those of `run`, but inputs are 2,000 MB and there is one round.
"""

import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import dask.bag
import fragmenta as fr
import fragmenta.dask as fd
import ijson
import msgspec
from dask.bag import Bag
from distributed import Client, LocalCluster
from inputs import cached
from lxml import etree

MEGABYTES = int(os.environ.get("BENCH_MB", 2000))
# Small inputs get as many tasks as it takes to share them fairly.
BLOCKSIZE = min(64 << 20, MEGABYTES * 10**6 // 8)
Work = Callable[[Any], int]
Runner = Callable[[Path, Work], Bag]


def ijson_items(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        yield from ijson.get_backend("yajl2_c").items(file, "item", use_float=True)


def lxml_items(path: Path) -> Iterator[Any]:
    for _, element in etree.iterparse(path, tag="{*}record"):
        yield element
        element.clear()
        while element.getprevious() is not None:
            del element.getparent()[0]


def one_task(items: Callable[[Path], Iterable[Any]]) -> Runner:
    return lambda path, work: dask.bag.from_sequence([path]).map(items).flatten().map(work)


def read(path: Path, splitter: fr.Splitter) -> Bag:
    """With one thread, planning gets no core that its worker lacks."""
    return fd.read(path, splitter.with_options(threads=1), blocksize=BLOCKSIZE)


def each(splitter: fr.Splitter, parse: Callable[[fr.Fragment], Any]) -> Runner:
    return lambda path, work: read(path, splitter).map(lambda item: work(parse(item)))


def batched(splitter: fr.Splitter, parse: Callable[[fr.Fragment], Iterable[Any]]) -> Runner:
    batches = splitter.with_options(batch=100)
    return lambda path, work: read(path, batches).map(lambda batch: sum(map(work, parse(batch))))


def parse_json(fragment: fr.Fragment) -> Any:
    return json.loads(fragment.text())


def parse_xml(fragment: fr.Fragment) -> Any:
    return etree.fromstring(bytes(fragment))


# For each input: its splitter, the work on an item, and the runners, of which the first is the peer.
RACES: dict[str, tuple[fr.Splitter, Work, dict[str, Runner]]] = {
    "json-records": (
        fr.Json(),
        lambda order: order["id"],
        {
            "ijson": one_task(ijson_items),
            "json.loads": each(fr.Json(), parse_json),
            "json.loads, batch=100": batched(fr.Json(), parse_json),
            "msgspec": each(fr.Json(), msgspec.json.decode),
        },
    ),
    "xml-records": (
        fr.Xml(),
        lambda record: int(record.get("id")),
        {
            "lxml iterparse": one_task(lxml_items),
            "lxml": each(fr.Xml(), parse_xml),
            "lxml, batch=100": batched(fr.Xml(), parse_xml),
        },
    ),
    "log": (
        fr.Lines(),
        len,
        {
            "read_text": lambda path, work: dask.bag.read_text(path, blocksize=BLOCKSIZE).map(work),
            "Fragment.text": each(fr.Lines(), fr.Fragment.text),
        },
    ),
}


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - start, result


def race(kind: str, workers: int) -> None:
    """The runners take turns, and each one's best time counts. The last column is ours with no work on the items."""
    path, (splitter, work, runners) = cached(kind, MEGABYTES * 10**6), RACES[kind]
    best, totals = dict.fromkeys([*runners, "planning", "splitting"], math.inf), set()
    for _ in range(int(os.environ.get("BENCH_ROUNDS", 1))):
        planning, bag = timed(read, path, splitter)
        times = {"planning": planning, "splitting": timed(bag.reduction(len, sum).compute)[0]}
        for name, runner in runners.items():
            times[name], total = timed(lambda runner: runner(path, work).sum().compute(), runner)
            totals.add(total)
            assert len(totals) == 1, f"{kind}: {name} disagrees"
        best = {name: min(seconds, times[name]) for name, seconds in best.items()}
    rates = {name: f"{name} {path.stat().st_size / 1e6 / seconds:.0f}" for name, seconds in best.items()}
    peer, *ours = runners
    own = "; ".join(f"{rates[name]} (**{best[peer] / best[name]:.2f}x**)" for name in ours)
    row = [f"Dask, workers={workers}", kind, "MB/s", rates[peer], own, f"{rates['planning']}; {rates['splitting']}"]
    print(f"| {' | '.join(row)} |", flush=True)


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
