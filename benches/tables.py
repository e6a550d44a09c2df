#!/usr/bin/env python3
"""Races the conversions to Parquet and to Arrow, checks that each side gives the same table, and prints the ratios.

    benches/tables.py [MB] [WORD...]      256 MB by default; only the races whose titles have those words

It needs a release build of the package, and duckdb, chdb, polars, pyarrow and xml2arrow. Each lap is a process of its
own, and its imports are not timed. Every side writes Snappy, and fragmenta's time includes finding the schema.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import inputs

LAPS = int(os.environ.get("BENCH_ROUNDS", "5"))


def xml_table(name: str, path: str, levels: list[str], fields: dict[str, str]) -> dict[str, Any]:
    columns = [
        {"name": field.replace("/", "_"), "xml_path": f"{path}/{field}", "data_type": kind, "nullable": True}
        for field, kind in fields.items()
    ]
    return {"name": name, "xml_path": path.rpartition("/")[0], "levels": levels, "fields": columns}


def xml2arrow(library: Any, source: str, target: str) -> Any:
    """It has no lists, so the items are a second table. It is given the schema."""
    texts = dict.fromkeys(["@m:time", "customer/name", "state", "m:origin/@system", "note"], "Utf8")
    item = {"item/@sku": "Utf8", "item/@n": "Int64", "item": "Utf8"}
    items = xml_table("items", "/records/record/items", ["record", "item"], item) | {
        "xml_path": "/records/record/items"
    }
    records = xml_table("records", "/records/record", ["record"], {"@id": "Int64", "customer/@id": "Int64"} | texts)
    Path(target).write_text(json.dumps({"tables": [records, items]}))
    table = library.XmlToArrowParser(target).parse(source)["records"]
    return table.rename_columns(["id" if name == "@id" else name for name in table.schema.names])


def chdb(library: Any, source: str, target: str) -> None:
    codec = "SETTINGS output_format_parquet_compression_method = 'snappy'"
    library.query(f"INSERT INTO FUNCTION file('{target}', Parquet) SELECT * FROM file('{source}', JSONEachRow) {codec}")


def duckdb(library: Any, source: str, target: str) -> None:
    library.connect().execute(f"COPY (FROM read_json('{source}')) TO '{target}' (FORMAT parquet, COMPRESSION snappy)")


def polars(library: Any, source: str, target: str) -> None:
    library.scan_csv(source, try_parse_dates=True).sink_parquet(target, compression="snappy")


def to_parquet(library: Any, source: str, target: str) -> None:
    library.convert(source, target, to="parquet")


# Each runner's module, and a call that writes Parquet or returns a table.
RUNNERS: dict[str, tuple[str, Callable[[Any, str, str], Any]]] = {
    "fragmenta to Parquet": ("fragmenta", to_parquet),
    "fragmenta to Arrow": ("fragmenta", lambda fr, source, _: import_module("pyarrow").table(fr.records(source))),
    "DuckDB": ("duckdb", duckdb),
    "chdb": ("chdb", chdb),
    "Polars": ("polars", polars),
    "pyarrow": ("pyarrow.json", lambda library, source, _: library.read_json(source)),
    "xml2arrow": ("xml2arrow", xml2arrow),
}
# The title, the input, our runner, the peers and the goal against the fastest of them.
RACES = [
    ("JSON array to Parquet", "json-records", "fragmenta to Parquet", ["DuckDB", "chdb"], 3),
    ("JSON Lines to Parquet", "jsonl", "fragmenta to Parquet", ["DuckDB"], 2),
    ("CSV to Parquet", "csv", "fragmenta to Parquet", ["Polars"], 1.2),
    ("JSON Lines to Arrow", "jsonl", "fragmenta to Arrow", ["pyarrow"], 2),
    ("XML to Arrow", "xml-records", "fragmenta to Arrow", ["xml2arrow"], 3),
]


class Lap(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    file_bytes: int
    answer: list[int]
    """The number of rows, the sum of their ids and the length of their notes."""


def lap(runner: str, source: str) -> Lap:
    module, run = RUNNERS[runner]
    library, compute, parquet = map(import_module, [module, "pyarrow.compute", "pyarrow.parquet"])
    with tempfile.TemporaryDirectory(dir=inputs.DATA) as folder:
        target = f"{folder}/out"
        start, cpu_start = time.perf_counter(), time.process_time()
        table = run(library, source, target)
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        size = Path(target).stat().st_size if table is None else 0
        table = parquet.read_table(target) if table is None else table
    sums = [compute.sum(column).as_py() for column in (table["id"], compute.binary_length(table["note"]))]
    return Lap(seconds, cpu_seconds, peak, size, [table.num_rows, *sums])


def best_laps(runners: list[str], source: Path) -> dict[str, Lap]:
    laps: dict[str, list[Lap]] = {runner: [] for runner in runners}
    for runner in runners * LAPS:
        printed = subprocess.check_output([sys.executable, __file__, "--lap", runner, source])
        laps[runner].append(Lap(*json.loads(printed)))
    return {runner: min(own) for runner, own in laps.items()}


def main(megabytes: str = "256", *words: str) -> None:
    for title, kind, ours, peers, goal in RACES:
        if not all(word in title for word in words):
            continue
        source = inputs.cached(kind, int(float(megabytes) * 1e6))
        laps = best_laps([ours, *peers], source)
        ratio = min(laps[peer].seconds for peer in peers) / laps[ours].seconds
        print(f"{title}: {ratio:.2f}x, and the goal is {goal}x")
        for runner, own in laps.items():
            if own.answer != laps[ours].answer:
                sys.exit(f"{runner} gives {own.answer}, and {ours} gives {laps[ours].answer}")
            written = f", a file of {own.file_bytes / 1e6:.1f} MB" if own.file_bytes else ""
            speed = f"{source.stat().st_size / own.seconds / 1e6:.0f} MB/s, {own.cpu_seconds:.2f} s of CPU"
            print(f"  {runner}: {speed}, {own.peak_megabytes:.0f} MB with its imports{written}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--lap"]:
        print(json.dumps(lap(*sys.argv[2:])))
    else:
        main(*sys.argv[1:])
