"""Races `map` against GNU parallel and jq, and times the merge of edited XML batches.

    python benches/map.py FRAGMENTA [MEGABYTES]

Each side reads a file and writes one, in TMPDIR, and the two must give the same answer. The time of a Python that only
imports the package is taken off Python's. The figures are the best of some laps, by the clock and by processor time.
"""

import filecmp
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from typing import NamedTuple

from records import json_record, xml_record

NAME = "$[*].customer.name"
FROM_PYTHON = f"import fragmenta as fr; fr.Json({NAME!r}).map('a.json', 'out', lambda name: b'null')"


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    peak_mb: float


def run(command: list[str], laps: int = 5) -> Cost:
    """Runs a command with the file `out` as its standard output."""

    def lap() -> Cost:
        Path("out").unlink(missing_ok=True)
        with open("out", "wb") as out:
            start = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=out).pid, 0)
        assert status == 0, command
        return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)

    return Cost(*map(min, zip(*(lap() for _ in range(laps)), strict=True)))


def generate(path: str, pool: list[str], size: int, head: str = "", between: str = "", tail: str = "") -> None:
    r = Random(1)
    with open(path, "w", encoding="utf-8") as file:
        file.write(head + pool[0])
        while file.tell() < size:
            file.write(between + between.join(r.choices(pool, k=1000)))
        file.write(tail)


def show(name: str, cost: Cost, size: int, peer: Cost | None = None) -> None:
    line = (
        f"{name:36}{size / cost.seconds / 1e6:6.0f} MB/s {size / cost.processor_seconds / 1e6:6.0f} MB per CPU second"
    )
    ratios = (
        f"  {peer.seconds / cost.seconds:.1f}x, {peer.processor_seconds / cost.processor_seconds:.1f}x" if peer else ""
    )
    print(f"{line}{cost.peak_mb:6.0f} MB{ratios}", flush=True)


def through_commands(fragmenta: str, size: int) -> None:
    # Through `cat` nothing changes. `tr` changes a letter that JSON has only in strings, so its output is validated.
    for filter in ("cat", "tr k q"):
        peer = run(["parallel", "--will-cite", "--pipepart", "-k", "--block", "4M", "-a", "a.jsonl", filter], 3)
        os.replace("out", "expected")
        show(f"GNU parallel, {filter}", peer, size)
        show(f"map, {filter}", run([fragmenta, "map", "json", "a.jsonl", "--", *filter.split()]), size, peer)
        assert filecmp.cmp("out", "expected", shallow=False)


def one_field(fragmenta: str, size: int) -> None:
    peer = run(["jq", "-c", ".[].customer.name = null", "a.json"], 1)
    os.replace("out", "expected")
    show("jq", peer, size)
    show("map --set", run([fragmenta, "map", "json", "a.json", "--path", NAME, "--set", "null"]), size, peer)
    os.replace("out", "set")
    # jq spells numbers and escapes its own way.
    run(["jq", "-c", ".", "set"], 1)
    assert filecmp.cmp("out", "expected", shallow=False)
    start, whole = run([sys.executable, "-c", "import fragmenta"]), run([sys.executable, "-c", FROM_PYTHON])
    net = Cost(whole.seconds - start.seconds, whole.processor_seconds - start.processor_seconds, whole.peak_mb)
    show("map from Python", net, size, peer)
    assert filecmp.cmp("out", "set", shallow=False)


def edited_xml(fragmenta: str, size: int) -> None:
    subprocess.run(
        [fragmenta, "split", "xml", "a.xml", "--max-size", "4MB", "-o", "parts"], check=True, capture_output=True
    )
    for part in Path("parts").glob("part-*"):
        part.write_bytes(part.read_bytes().replace(b"2024", b"2025"))
    show("merge of edited XML batches", run(["sh", "-c", '"$0" merge parts --edited 2> /dev/null', fragmenta]), size)
    with open("a.xml", "rb") as source, open("out", "rb") as merged:
        assert all(old.replace(b"2024", b"2025") == new for old, new in zip(source, merged, strict=True))


def main() -> None:
    fragmenta = os.path.abspath(shutil.which(sys.argv[1]) or sys.argv[1])
    size, r = int(float(sys.argv[2] if len(sys.argv) > 2 else 256) * 1e6), Random(2)
    records = [json_record(r, number) for number in range(5000)]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        generate("a.jsonl", records, size, between="\n", tail="\n")
        generate("a.json", records, size, "[", ",", "]\n")
        generate("a.xml", [xml_record(r, n) for n in range(5000)], size, '<all xmlns:m="urn:m">\n', "\n", "\n</all>\n")
        for race in (through_commands, one_field, edited_xml):
            race(fragmenta, size)


if __name__ == "__main__":
    main()
