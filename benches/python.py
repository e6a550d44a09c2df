"""The worker that runs a job through the Python package, or through a peer in Python. `race.py` has the protocol."""

import mmap
import os
import sys
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from importlib import import_module
from itertools import repeat
from pathlib import Path
from typing import Any

import fragmenta as fr
import python_peers
from answers import Options, Task, chunked, copied, counted, listed, merged, sized, tabled, total_length, written

PIECE = 64 << 10
# The size of a plan's ranges.
BLOCK = 16 << 20


def load(path: str) -> Any:
    if os.path.getsize(path) < 1e6:
        return Path(path).read_bytes()
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, flags=mmap.MAP_SHARED | mmap.MAP_POPULATE, prot=mmap.PROT_READ)


def ranges(fragments: fr.Fragments) -> dict[str, int]:
    return {"count": len(fragments), "last": fragments[-1].offset + fragments[-1].length if fragments else 0}


def visit(stream: Any) -> int:
    return sum(map(len, iter(stream.next_many, None)))


def feed(splitter: fr.Splitter, content: memoryview) -> int:
    feeder = splitter.feeder()
    count = sum(len(feeder.feed(content[at : at + PIECE])) for at in range(0, len(content), PIECE))
    return count + len(feeder.finish())


def feed_in_event_loop(splitter: fr.Splitter, content: memoryview) -> Callable[[], int]:
    async def pieces() -> AsyncIterator[memoryview]:
        for at in range(0, len(content), PIECE):
            yield content[at : at + PIECE]

    async def count() -> int:
        total = 0
        async for _ in splitter.astream(pieces()):
            total += 1
        return total

    loop = import_module("asyncio").new_event_loop()
    return lambda: loop.run_until_complete(count())


def plan_by_tasks(splitter: fr.Splitter, path: str) -> list[fr.SourceRange]:
    source = fr.RangeSource(path)
    planning = splitter.planning(source, BLOCK)
    while tasks := planning.tasks():
        for task in tasks:
            planning.submit(splitter.run_task(source, task))
    return planning.finish()


def edited(fragment: fr.Fragment) -> fr.Fragment:
    return fragment.replace(bytes(fragment).replace(b"2024", b"2025", 1))


def defragment(fragments: fr.Fragments) -> memoryview:
    merger = fr.Defragmenter()
    for fragment in reversed(fragments):
        result = merger.push(fragment)
    return memoryview(result)


def restore_to(output: str, fragments: fr.Fragments) -> None:
    """Pushes each pair of fragments in reverse, so that every other one has to wait."""
    with fr.Restorer(output) as restorer:
        remaining = iter(fragments)
        for first in remaining:
            if second := next(remaining, None):
                restorer.push(second)
            restorer.push(first)


def reassemble(output: str, fragments: fr.Fragments) -> None:
    file = fr.Reassembler(output)
    for segment in reversed(fragments):
        file.push(segment)


def checkpoint(fragments: fr.Fragments) -> Task:
    def resume() -> memoryview:
        merger = fr.Defragmenter()
        merger.resume(waiting.checkpoint())
        return memoryview(merger.push(fragments[0]))

    waiting = fr.Defragmenter()
    waiting.push_many(fragments[1:])
    return resume, merged


def documents(records: fr.Fragments) -> Task:
    """Makes a set of each record, which starts `{"id":7,`: the record itself, and a caption for it."""

    def merge() -> int:
        merger = fr.DocumentMerger()
        return total_length(document for fragment in sets for document in merger.push(fragment))

    sets = []
    for index, body in enumerate(records.to_list()):
        container = {"container.id": body[6 : body.index(b",")].decode()}
        sets.append(fr.Fragment(body, identifier=str(index), index=0, count=2))
        sets.append(fr.Fragment(b"A heron", identifier=str(index), index=1, attributes=container))
    return merge, sized


def pack_bins(fragments: fr.Fragments, options: Options) -> int:
    packer = fr.BinPacker(**options)
    return total_length(bin for fragment in fragments for bin in packer.push(fragment)) + total_length(packer.drain())


def of_records(action: str, options: Options, source: str, output: str) -> Task:
    by = dict([options.pop("by").split("=", 1)]) if "by" in options else None
    partition = fr.Partition(by, from_=options.pop("from", None), **options)
    if action == "records":
        table = import_module("pyarrow").table
        return lambda: table(partition.records(source)), tabled
    return partial(partition.write if action == "partition" else partition.convert, source, output), written


def of_file(splitter: fr.Splitter, action: str, options: Options, source: str, output: str) -> Task:
    match action:
        case "read":
            return lambda: visit(splitter.stream(source, map=options.get("map") != "false")), counted
        case "plan":
            return partial(splitter.plan, source, BLOCK), listed
        case "planning":
            return partial(plan_by_tasks, splitter, source), listed
        case "map":
            text = options["set"].encode()
            return partial(splitter.map, source, output, lambda _: text), written
        case "chunks":
            prose = Path(source).read_text("utf-8")
            return partial(splitter.chunks, prose), chunked
        case "write" | "print" | "extract":
            return partial(getattr(splitter, action), source, output, **options), written
    return of_bytes(splitter, action, options, load(source), output)


def of_bytes(splitter: fr.Splitter, action: str, options: Options, content: Any, output: str) -> Task:
    match action:
        case "split":
            return partial(splitter.split, content), ranges
        case "stream":
            return lambda: visit(splitter.stream(content)), counted
        case "iterate":
            return lambda: total_length(splitter.stream(content)), sized
        case "feed":
            return partial(feed, splitter, memoryview(content)), counted
        case "await":
            return feed_in_event_loop(splitter, memoryview(content)), counted
        case "to_list":
            return lambda: splitter.split(content).to_list(), copied
    fragments = splitter.split(content)
    if action in ("checkpoint", "documents"):
        return (checkpoint if action == "checkpoint" else documents)(fragments)
    return {
        "restore": (lambda: memoryview(fr.merge(reversed(fragments))), merged),
        "edit": (lambda: memoryview(fr.merge(map(edited, fragments))), merged),
        "defragment": (partial(defragment, fragments), merged),
        "restorer": (partial(restore_to, output, fragments), written),
        "reassemble": (partial(reassemble, output, fragments), written),
        "bin": (partial(pack_bins, fragments, options), sized),
        "pack": (lambda: total_length(fr.Fragment.unpack(fragment.pack()) for fragment in fragments), sized),
    }[action]


def ours(kind: str, settings: Options, action: str, options: Options, source: str, output: str) -> Task:
    match action:
        case "merge":
            return lambda: fr.Folder(source, **options).merge(output), written
        case "join":
            parts = sorted(part.name for part in Path(source).glob("part-*"))
            return partial(fr.compact if "max_size" in options else fr.join_files, parts, output, **options), written
        case "inspect":
            return partial(fr.inspect, source, all="all" in options), lambda report: merged(str(report).encode())
        case "partition" | "convert" | "records":
            return of_records(action, options, source, output)
    splitter = None if kind == "|" else getattr(fr, kind.title())(**settings)
    if action.startswith("dask_"):
        return import_module("on_dask").task(splitter, action, options, source, output)
    return of_file(splitter, action, options, source, output)


def peak_megabytes() -> int:
    """Unlike `getrusage`, this does not count the process that started this one."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 // 10**6


def serve(work: Callable[[], Any], answer: Callable[[Any], dict[str, Any]]) -> None:
    print(flush=True)
    for lap, line in enumerate(sys.stdin):
        repeats, processor_start, start = int(line), time.process_time(), time.perf_counter()
        for _ in repeat(None, repeats):
            result = work()
        times = {"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - processor_start}
        figures = {name: seconds / repeats for name, seconds in times.items()}
        if lap == 0:
            figures |= {"peak_mb": peak_megabytes()} | answer(result)
        del result
        print(*(f"{name}={value}" for name, value in figures.items()), flush=True)


def named(words: tuple[str, ...]) -> Options:
    """`select` is a list. Of any other option that is repeated, the last counts."""
    pairs = [word.split("=", 1) for word in words]
    selected = [value for name, value in pairs if name == "select"]
    return dict(pairs) | ({"select": selected} if selected else {})


def main(runner: str, source: str, output: str, *words: str) -> None:
    bar, output = words.index("|"), f"{output}/result"
    settings, action, options = named(words[1:bar]), words[bar + 1], named(words[bar + 2 :])
    if runner == "Python":
        serve(*ours(words[0], settings, action, options, source, output))
    elif runner in python_peers.ENGINES:
        serve(*python_peers.engine(runner, source, output))
    else:
        serve(*python_peers.library(runner, settings, action, source))


if __name__ == "__main__":
    main(*sys.argv[1:])
