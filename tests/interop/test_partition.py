"""`fragmenta partition` against DuckDB, Polars and fastavro."""

import csv
import datetime
import decimal
import json
import os
import random
import resource
import subprocess
import uuid
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import duckdb
import fastavro
import polars
import pytest

KEYS = ["NY", "ny", "New York", "a/b", "..", "Zürich", "50%", "a=b", "x+y", "NULL", "it's", "東京", "a\nb", None]
Row = dict[str, Any]


def fragmenta(*args: object) -> str:
    done = subprocess.run([os.environ["FRAGMENTA"], *map(str, args)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stderr


def by_id(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: row["id"])


def avro_records(*paths: Path) -> list[Row]:
    records: list[Row] = []
    for path in paths:
        with path.open("rb") as file:
            records.extend(fastavro.reader(file))
    return records


@pytest.fixture
def rows() -> list[Row]:
    pick = random.Random(1).choice
    notes = ["plain", 'say "hi"', "a,b", "two\nlines", "é"]
    return [{"id": number, "city": pick(KEYS), "note": pick(notes)} for number in range(3000)]


def write_input(rows: list[Row], path: Path) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


@pytest.mark.parametrize("name", ["city", "place"])
@pytest.mark.parametrize(("source", "to"), [("csv", "csv"), ("jsonl", "jsonl"), ("jsonl", "csv"), ("jsonl", "json")])
def test_duckdb_reads_the_rows_back(rows: list[Row], tmp_path: Path, source: str, to: str, name: str) -> None:
    out = tmp_path / "out"
    given = write_input(rows, tmp_path / f"in.{source}")
    summary = fragmenta("partition", given, "--by", f"{name}=/city", "--to", to, "--batch", 100, "-o", out)
    assert "3000 records in, 3000 out, 0 rejected" in summary
    reader = "read_csv" if to == "csv" else "read_json"
    found = duckdb.sql(f"from {reader}('{out}/*/*.{to}', hive_partitioning = true)")
    read = [dict(zip(found.columns, row, strict=True)) for row in found.fetchall()]
    assert by_id(read) == [{**row, name: row["city"]} for row in rows]


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_polars_reads_the_rows_back(rows: list[Row], tmp_path: Path, kind: str) -> None:
    out = tmp_path / "out"
    fragmenta("partition", write_input(rows, tmp_path / f"in.{kind}"), "--by", "city", "--max-size", "2KB", "-o", out)
    scan = polars.scan_csv if kind == "csv" else polars.scan_ndjson
    schema = {"id": polars.Int64, "city": polars.String, "note": polars.String}
    read = scan(out / "**" / f"*.{kind}", schema=schema, include_file_paths="path").collect().to_dicts()
    for row in read:
        folder = Path(row.pop("path")).parent.name
        assert unquote(folder) == f"city={row['city'] or '__HIVE_DEFAULT_PARTITION__'}"
    assert by_id(read) == rows


def test_fastavro_reads_an_inferred_schema(tmp_path: Path) -> None:
    rows = [
        {"id": number, "k": number % 3, "x": number / 4, "tags": ["a"] * (number % 3), "at": {"lat": -1.5, "ok": True}}
        for number in range(20_000)
    ]
    fragmenta(
        "partition", write_input(rows, tmp_path / "in.jsonl"), "--by", "k", "--to", "avro", "-o", tmp_path / "out"
    )
    parts = sorted(tmp_path.glob("out/*/*.avro"))
    assert by_id(avro_records(*parts)) == rows
    fragmenta("merge", *parts, "--format", "avro", "-o", tmp_path / "all.avro")
    assert avro_records(tmp_path / "all.avro") == avro_records(*parts)


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"])
def test_fastavros_files_survive_a_trip_through_text(tmp_path: Path, codec: str) -> None:
    types = {
        "id": "long",
        "kind": {"type": "enum", "name": "Kind", "symbols": ["A", "B"]},
        "blob": "bytes",
        "price": {"type": "bytes", "logicalType": "decimal", "precision": 26, "scale": 3},
        "day": {"type": "int", "logicalType": "date"},
        "at": ["null", {"type": "long", "logicalType": "timestamp-micros"}],
        "uuid": {"type": "string", "logicalType": "uuid"},
        "scores": {"type": "map", "values": {"type": "array", "items": "double"}},
    }
    schema = {"type": "record", "name": "Row", "fields": [{"name": name, "type": of} for name, of in types.items()]}
    chance, epoch = random.Random(2), datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
    rows = [
        {
            "id": number,
            "kind": chance.choice("AB"),
            "blob": chance.randbytes(3),
            "price": decimal.Decimal(chance.randint(-(10 ** (number % 26)), 10 ** (number % 26))).scaleb(-3),
            "day": datetime.date.fromordinal(chance.randint(600_000, 800_000)),
            "at": chance.choice([None, epoch + datetime.timedelta(microseconds=chance.randint(-(10**15), 10**15))]),
            "uuid": uuid.UUID(int=chance.getrandbits(128)),
            "scores": {"é": [chance.random() * 10 ** chance.randint(-30, 30)]},
        }
        for number in range(1000)
    ]
    given, schema_file = tmp_path / "in.avro", tmp_path / "row.avsc"
    with given.open("wb") as file:
        fastavro.writer(file, schema, rows, codec=codec)
    schema_file.write_text(json.dumps(schema))

    fragmenta("partition", given, "--by", "kind", "-o", tmp_path / "kinds")
    assert avro_records(*tmp_path.glob("kinds/kind=B/*.avro")) == [row for row in rows if row["kind"] == "B"]
    for text in ["jsonl", "csv"]:
        fragmenta("partition", given, "--to", text, "--formulas=keep", "-o", tmp_path / text)
        back = tmp_path / f"from-{text}"
        fragmenta(
            "partition", tmp_path / text / f"part-000000.{text}", "--to=avro", "--schema", schema_file, "-o", back
        )
        assert avro_records(back / "part-000000.avro") == rows
    fragmenta("merge", given, back / "part-000000.avro", "--format", "avro", "-o", tmp_path / "twice.avro")
    assert avro_records(tmp_path / "twice.avro") == rows + rows


def test_many_partitions_need_few_files_and_little_memory(tmp_path: Path) -> None:
    """`PARTITION_MB` sets the input's size, which by default is just over the limit on memory."""
    keys, limit = 20_000, 500 * 10**6
    block = "".join(f"{key},{'x' * 120}\n" for key in range(keys)).encode()
    blocks = int(os.environ.get("PARTITION_MB", "600")) * 10**6 // len(block)
    given, out = tmp_path / "in.csv", tmp_path / "out"
    with given.open("wb") as file:
        file.write(b"key,text\n")
        file.writelines([block] * blocks)

    def restrict() -> None:
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))

    try:
        command = [os.environ["FRAGMENTA"], "partition", given, "--by", "key", "--threads", "4", "-o", out]
        subprocess.run(command, check=True, preexec_fn=restrict)
        for key in range(keys):
            part = out / f"key={key}" / "part-000000.csv"
            assert part.read_bytes() == b"key,text\n" + f"{key},{'x' * 120}\n".encode() * blocks
            part.unlink()
    finally:
        given.unlink()
