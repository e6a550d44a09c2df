"""The worker that runs a job through the Python package, or through a peer in Python. `race.py` has the protocol."""

import csv
import io
import mmap
import os
import sys
import time
import zlib
from collections.abc import Callable, Iterable
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

import fragmenta as fr

PIECE = 64 << 10
Options = dict[str, Any]
# The work that is timed, and what makes an answer of its result.
Task = tuple[Callable[[], Any], Callable[[Any], dict[str, int]]]


def load(path: str) -> Any:
    if os.path.getsize(path) < 1e6:
        return Path(path).read_bytes()
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, flags=mmap.MAP_SHARED | mmap.MAP_POPULATE, prot=mmap.PROT_READ)


def counted(count: int) -> dict[str, int]:
    return {"count": count}


def listed(items: Any) -> dict[str, int]:
    return {"count": len(items)}


def ranges(fragments: fr.Fragments) -> dict[str, int]:
    return {"count": len(fragments), "last": fragments[-1].offset + fragments[-1].length if fragments else 0}


def merged(content: Any) -> dict[str, int]:
    return {"crc": zlib.crc32(content)}


def total_length(items: Iterable[Any]) -> int:
    total = 0
    for item in items:
        total += len(item)
    return total


def sized(total: int) -> dict[str, int]:
    return {"bytes": total}


def written(_: object) -> dict[str, int]:
    return {}


def visit(stream: Any) -> int:
    return sum(map(len, iter(stream.next_many, None)))


def feed(splitter: fr.Splitter, content: memoryview) -> int:
    feeder = splitter.feeder()
    count = sum(len(feeder.feed(content[at : at + PIECE])) for at in range(0, len(content), PIECE))
    return count + len(feeder.finish())


def edited(fragment: fr.Fragment) -> fr.Fragment:
    return fragment.replace(bytes(fragment).replace(b"2024", b"2025", 1))


def defragment(fragments: fr.Fragments) -> memoryview:
    merger = fr.Defragmenter()
    for fragment in reversed(fragments):
        result = merger.push(fragment)
    return memoryview(result)


def pack_bins(fragments: fr.Fragments, options: Options) -> int:
    packer = fr.BinPacker(**options)
    return total_length(bin for fragment in fragments for bin in packer.push(fragment)) + total_length(packer.drain())


def of_files(action: str, options: Options, source: str, output: str) -> Callable[[], Any]:
    if action == "merge":
        return lambda: fr.Folder(source, **options).merge(output)
    if action == "join":
        parts = sorted(part.name for part in Path(source).glob("part-*"))
        return partial(fr.compact if "max_size" in options else fr.join_files, parts, output, **options)
    by = dict([options.pop("by").split("=", 1)]) if "by" in options else None
    return partial(fr.Partition(by, from_=options.pop("from", None), **options).write, source, output)


def ours(kind: str, settings: Options, action: str, options: Options, source: str, output: str) -> Task:
    if action in ("merge", "join", "partition"):
        return of_files(action, options, source, output), written
    splitter = getattr(fr, kind.title())(**settings)
    match action:
        case "read":
            return lambda: visit(splitter.stream(source, map=options.get("map") != "false")), counted
        case "plan":
            return partial(splitter.plan, source, 16 << 20), listed
        case "write" | "print" | "extract":
            return partial(getattr(splitter, action), source, output, **options), written
    content = load(source)
    match action:
        case "split":
            return partial(splitter.split, content), ranges
        case "stream":
            return lambda: visit(splitter.stream(content)), counted
        case "iterate":
            return lambda: total_length(splitter.stream(content)), sized
        case "feed":
            return partial(feed, splitter, memoryview(content)), counted
        case "to_list":
            return lambda: splitter.split(content).to_list(), lambda items: listed(items) | sized(total_length(items))
    fragments = splitter.split(content)
    return {
        "restore": (lambda: memoryview(fr.merge(reversed(fragments))), merged),
        "edit": (lambda: memoryview(fr.merge(map(edited, fragments))), merged),
        "defragment": (partial(defragment, fragments), merged),
        "bin": (partial(pack_bins, fragments, options), sized),
        "pack": (lambda: total_length(fr.Fragment.unpack(fragment.pack()) for fragment in fragments), sized),
    }[action]


def lxml(content: bytes) -> Task:
    from lxml import etree

    if len(content) < 1e6:
        return partial(etree.fromstring, content), listed
    starts = etree.iterparse(io.BytesIO(content), events=["start"])
    _, (_, first) = next(starts), next(starts)

    def count_elements() -> int:
        count = 0
        for _, element in etree.iterparse(io.BytesIO(content), tag=first.tag):
            count += 1
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]
        return count

    return count_elements, counted


def peer(name: str, settings: Options, action: str, source: str) -> Task:
    content = Path(source).read_bytes()
    match name:
        case "memoryview":
            view, size = memoryview(content), int(settings["size"])
            return lambda: [view[at : at + size] for at in range(0, len(view), size)], listed
        case "stringzilla":
            import stringzilla

            # Without the last newline, after which it would give an empty piece.
            view, sequence = memoryview(content)[:-1], settings.get("sequence", "\n")
            return lambda: stringzilla.Str(view).split(sequence), listed
        case "bytes.split":
            return partial(content[:-1].split, b"\n"), lambda items: listed(items) | sized(total_length(items))
        case "bytes.splitlines" if action == "iterate":
            return lambda: total_length(content.splitlines(True)), sized
        case "bytes.splitlines":
            return partial(content.splitlines, True), listed
        case "csv.reader":
            return lambda: sum(1 for _ in csv.reader(io.StringIO(content.decode()))) - 1, counted
        case "msgspec.Raw":
            import msgspec

            if content.startswith(b"["):
                return partial(msgspec.json.Decoder(list[msgspec.Raw]).decode, content), listed
            return partial(msgspec.json.Decoder(msgspec.Raw).decode_lines, content), listed
    return lxml(content)


def serve(work: Callable[[], Any], answer: Callable[[Any], dict[str, int]]) -> None:
    print(flush=True)
    for lap, line in enumerate(sys.stdin):
        repeats, start = int(line), time.perf_counter()
        for _ in repeat(None, repeats):
            result = work()
        figures = {"seconds": (time.perf_counter() - start) / repeats} | ({} if lap else answer(result))
        del result
        print(*(f"{name}={value}" for name, value in figures.items()), flush=True)


def main(runner: str, source: str, output: str, *words: str) -> None:
    bar = words.index("|")
    settings, options = (dict(word.split("=", 1) for word in part) for part in (words[1:bar], words[bar + 2 :]))
    if runner == "Python":
        serve(*ours(words[0], settings, words[bar + 1], options, source, f"{output}/result"))
    else:
        serve(*peer(runner, settings, words[bar + 1], source))


if __name__ == "__main__":
    main(*sys.argv[1:])
