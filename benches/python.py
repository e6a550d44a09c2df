"""Times the installed package beside its Python peers, and checks that they agree. Each race prints a Markdown row.

The arguments and the BENCH_ variables are those of the Rust benchmarks: see src/lib.rs.
"""

import io
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from itertools import repeat
from pathlib import Path
from typing import Any

import fragmenta as fr
import msgspec
import stringzilla
from lxml import etree

HERE = Path(__file__).resolve().parent
CALLS = 50_000
Runners = dict[str, Callable[[], Any]]


def setting(name: str, default: int) -> int:
    return int(os.environ.get(name, default))


def load(kind: str) -> bytes:
    megabytes, seed = setting("BENCH_MB", 256), setting("BENCH_SEED", 1)
    path = Path(os.environ.get("BENCH_DATA", HERE.parent / "target/bench-data"), f"{kind}-{megabytes}MB-seed{seed}")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        command = [sys.executable, HERE / "gen.py", kind, partial, f"--mb={megabytes}", f"--seed={seed}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        partial.rename(path)
    return path.read_bytes()


def race(row: list[str], amount: float, peers: Runners, ours: Runners, digest: Callable[[Any], object]) -> None:
    """The runners take turns, and each one's best time counts. Dropping a result is not timed."""
    best, digests = dict.fromkeys(peers | ours, math.inf), set()
    for _ in range(setting("BENCH_ROUNDS", 5)):
        for name, work in (peers | ours).items():
            start = time.perf_counter()
            result = work()
            best[name] = min(best[name], time.perf_counter() - start)
            digests.add(digest(result))
            del result
            assert len(digests) == 1, f"{row}: {name} disagrees"
    ranked = sorted(peers, key=best.__getitem__)
    theirs = "; ".join(f"{name} {amount / best[name]:.2f}" for name in ranked)
    own = "; ".join(f"{name} {amount / best[name]:.2f} (**{best[ranked[0]] / best[name]:.2f}x**)" for name in ours)
    print(f"| {' | '.join(row)} | {theirs} | {own} |", flush=True)


def sample(parts: Any) -> tuple[int, tuple[bytes, ...]]:
    """The count, and about a thousand of the parts."""
    return len(parts), tuple(bytes(parts[at]).rstrip(b"\n") for at in range(0, len(parts), len(parts) // 1000 + 1))


def split_lines(content: bytes) -> tuple[Runners, Runners, Any]:
    # Without the last newline, after which the peer would give an empty piece.
    content = content.rstrip(b"\n")
    peers = {"stringzilla": lambda: stringzilla.Str(content).split("\n")}
    return peers, {"split": lambda: fr.Lines().split(content)}, sample


def split_json(content: bytes) -> tuple[Runners, Runners, Any]:
    decoder = msgspec.json.Decoder(list[msgspec.Raw])
    return {"msgspec.Raw": lambda: decoder.decode(content)}, {"split": lambda: fr.Json().split(content)}, sample


def split_xml(content: bytes) -> tuple[Runners, Runners, Any]:
    tag = etree.fromstring(bytes(next(fr.Xml().stream(content)))).tag

    def count_elements() -> int:
        count = 0
        for _, element in etree.iterparse(io.BytesIO(content), tag=tag):
            count += 1
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]
        return count

    return {"lxml iterparse": count_elements}, {"split": lambda: len(fr.Xml().split(content))}, int


def to_list(content: bytes) -> tuple[Runners, Runners, Any]:
    content = content.rstrip(b"\n")
    ours = {"to_list": lambda: fr.Delimiter(b"\n").split(content).to_list()}
    return {"bytes.split": lambda: content.split(b"\n")}, ours, sample


def iterate(content: bytes) -> tuple[Runners, Runners, Any]:
    def total(lines: Iterable[Any]) -> int:
        size = 0
        for line in lines:
            size += len(line)
        return size

    ours = {"split": lambda: total(fr.Lines().split(content)), "stream": lambda: total(fr.Lines().stream(content))}
    return {"bytes.splitlines": lambda: total(content.splitlines(keepends=True))}, ours, int


def repeating(call: Callable[[Any], Any], argument: Any) -> Callable[[], Any]:
    def work() -> Any:
        for _ in repeat(None, CALLS):
            result = call(argument)
        return result

    return work


def race_small_inputs() -> None:
    lines = b"\n".join([b"2027-01-01 12:00:00 INFO order is ready"] * 5)
    values = b"[" + b",".join([b'{"id":1,"name":"kettle","stock":[4,17]}'] * 5) + b"]"
    elements = b"<r>" + b'<item id="1"><name>kettle</name></item>' * 5 + b"</r>"
    for kind, content, name, peer, splitter, digest in [
        ("lines", lines, "bytes.splitlines", bytes.splitlines, fr.Lines(), sample),
        ("json", values, "msgspec.Raw", msgspec.json.Decoder(list[msgspec.Raw]).decode, fr.Json(), sample),
        ("xml", elements, "lxml", etree.fromstring, fr.Xml(), len),
    ]:
        if is_picked("Python, 200 bytes", kind):
            peers, ours = {name: repeating(peer, content)}, {"split": repeating(splitter.split, content)}
            race(["Python, 200 bytes", kind, "M calls/s"], CALLS / 1e6, peers, ours, digest)


def is_picked(job: str, kind: str) -> bool:
    return all(word in job or word in kind for word in sys.argv[1:])


def main() -> None:
    for job, prepare, kinds in [
        ("Python split, lines", split_lines, ["log", "short-lines"]),
        ("Python split, JSON", split_json, ["json-records", "json-small", "json-numbers", "json-pretty"]),
        ("Python split, XML", split_xml, ["xml-records", "xml-attrs", "xml-text"]),
        ("Python to_list", to_list, ["log", "short-lines"]),
        ("Python iteration", iterate, ["log", "short-lines"]),
    ]:
        for kind in kinds:
            if is_picked(job, kind):
                content = load(kind)
                race([job, kind, "GB/s"], len(content) / 1e9, *prepare(content))
    race_small_inputs()


if __name__ == "__main__":
    main()
