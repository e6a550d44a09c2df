"""Converted records, Parquet and Arrow against the parsers of Python and lxml, through DuckDB, Polars and pyarrow."""

import bz2
import csv
import datetime
import decimal
import gzip
import io
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import fastavro
import fragmenta as fr
import polars
import pyarrow
import pyarrow.parquet
import pytest
from lxml import etree

REAL = Path(os.environ.get("FRAGMENTA_SUITES", "missing"), "real")
CASES = [json.loads(line) for line in (REAL / "expected.jsonl").read_text().splitlines()] if REAL.is_dir() else []


def converted(source: Any, **options: Any) -> bytes:
    fr.convert(source, target := io.BytesIO(), **options)
    return target.getvalue()


def table_of(source: Any, **options: Any) -> pyarrow.Table:
    """The records as Arrow, which must be what Parquet gives."""
    table = pyarrow.table(fr.records(source, **options))
    table.validate(full=True)
    stored = pyarrow.parquet.read_table(io.BytesIO(converted(source, to="parquet", **options)))
    assert repr(stored.to_pylist()) == repr(table.to_pylist())
    return table


def check_text(text: str, value: Any) -> None:
    """A value must be the text, or what the text spells."""
    match value:
        case bool():
            assert text.lower() == str(value).lower()
        case int() | float():
            assert decimal.Decimal(text) == decimal.Decimal(repr(value)) and not text.startswith("00")
        case datetime.date():
            assert type(value).fromisoformat(text) == value
        case _:
            assert text == (value or "")


def check_element(element: Any, value: Any) -> None:
    children = [child for child in element if isinstance(child.tag, str)]
    text = "".join(element.xpath("text()"))
    assert not (children and text.strip()), "these files have no mixed content"
    if not isinstance(value, dict):
        assert not children and not element.attrib
        return check_text(text if value is not None else text.strip(), value)
    names = {etree.QName(child).localname for child in children}
    for name, written in element.attrib.items():
        local = etree.QName(name).localname
        check_text(written, value[f"@{local}" if f"@{local}" in value else local])
    for name in names:
        same = [child for child in children if etree.QName(child).localname == name]
        for child, item in zip(same, value[name] if isinstance(value[name], list) else [value[name]], strict=True):
            check_element(child, item)
    if text.strip():
        check_text(text, value["#text" if "#text" in value else "value"])


def check_json(expected: Any, value: Any) -> None:
    if isinstance(value, str) and value != expected:
        assert json.loads(value) == expected
    elif isinstance(expected, dict):
        assert all(field is None for name, field in value.items() if name not in expected)
        for name, field in expected.items():
            check_json(field, value[name])
    elif isinstance(expected, list):
        for item, own in zip(expected, value, strict=True):
            check_json(item, own)
    else:
        assert value == expected and isinstance(value, bool) == isinstance(expected, bool)


def check_row(row: dict[str, str], value: Any) -> None:
    assert list(row) == list(value)
    for name, text in row.items():
        check_text(text, value[name])


def parsed(case: dict[str, Any]) -> tuple[list[Any], Callable[[Any, Any], None]]:
    """The records that an independent parser finds, and how to check a value against one."""
    path = REAL / case["file"]
    if case["format"] == "csv":
        return list(csv.DictReader(io.StringIO(path.read_text("utf-8"), newline=""))), check_row
    if case["format"] == "xml":
        root = etree.fromstring({".gz": gzip, ".bz2": bz2}[path.suffix].decompress(path.read_bytes()))
        return root.findall(f"{{*}}{case['element']}"), check_element
    items = json.loads(path.read_bytes())
    for step in case["path"].removeprefix("$.").replace("[0]", ".0").split("."):
        items = items[int(step) if step.isdigit() else step]
    return items, lambda item, value: check_json(item, value if isinstance(item, dict) else value["value"])


@pytest.mark.skipif(not CASES, reason="needs FRAGMENTA_SUITES")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_the_real_suite_gives_the_values_of_an_independent_parser(case: dict[str, Any], tmp_path: Path) -> None:
    source, stored = REAL / case["file"], tmp_path / "out.parquet"
    options = {name: case[name] for name in ("path", "element") if name in case}
    expected, check = parsed(case)
    assert len(expected) == case["count"] == fr.convert(source, stored, **options).records_out
    lines = [json.loads(line) for line in converted(source, **options).splitlines()]
    records = fr.records(source, **options)
    for rows in [
        [line if isinstance(line, dict) else {"value": line} for line in lines],
        pyarrow.parquet.read_table(stored).to_pylist(),
        polars.read_parquet(stored).to_dicts(),
        pyarrow.table(duckdb.read_parquet(str(stored))).to_pylist(),
        pyarrow.table(records).to_pylist(),
        polars.DataFrame(records).to_dicts(),
        pyarrow.table(duckdb.sql("from records")).to_pylist(),
    ]:
        for record, row in zip(expected, rows, strict=True):
            check(record, row)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1", "", '""', "-9223372036854775808"], "int64"),
        (["19.90", "2", "1e3"], "double"),
        (["true", "FALSE"], "bool"),
        (["2024-02-29", "0001-01-01"], "date32[day]"),
        (["23:59:59.25", "00:00:00"], "time64[us]"),
        (["2024-01-02 03:04", "1969-12-31T23:59:59.999999"], "timestamp[us]"),
        (["2024-01-02T03:04:05Z", "9999-12-31T23:59:59+00:00"], "timestamp[us, tz=UTC]"),
        *[(["1", odd], "string") for odd in ["02134", "+1", "1.", "9223372036854775808", "true", "1 ", "0x1", "NaN"]],
        (["0.5", "9007199254740993"], "string"),
        (["0.5", "0.12345678901234567890123"], "string"),
        *[(["2024-01-02", odd], "string") for odd in ["2023-02-29", "2024-01-02T03:04:05", "2024-1-2"]],
        (["2024-01-02T03:04:05+02:00"], "string"),
        (["2024-01-02T03:04:05.1234567Z"], "string"),
    ],
)
def test_text_gets_a_type_only_where_nothing_is_lost(cells: list[str], kind: str) -> None:
    table = table_of(("a,b\n" + "".join(f"{cell},x\n" for cell in cells)).encode(), header_rows=1)
    assert str(table.schema.field("a").type) == kind
    for cell, value in zip(cells, table["a"].to_pylist(), strict=True):
        if isinstance(value, datetime.time):
            assert value == datetime.time.fromisoformat(cell)
        else:
            check_text(cell.strip('"'), value)


def test_json_keeps_its_types_and_mixed_values_become_json_text() -> None:
    lines = [
        {"s": "2024-01-02", "m": "x", "o": {}, "l": [[1], [], None], "w": 2**64, "n": None},
        {"s": "7", "m": {"a": 1}, "o": {}, "l": [[2.5]], "w": 1, "late": [{"b": True}, None]},
    ]
    assert table_of("\n".join(map(json.dumps, lines)).encode()).to_pylist() == [
        {"s": "2024-01-02", "m": '"x"', "o": "{}", "l": [[1.0], [], None], "w": str(2**64), "n": None, "late": None},
        {"s": "7", "m": '{"a":1}', "o": "{}", "l": [[2.5]], "w": "1", "n": None, "late": [{"b": True}, None]},
    ]
    by_data = "\n".join(json.dumps({"m": {f"user {number}": number}}) for number in range(600))
    assert table_of(by_data.encode())["m"].to_pylist() == [[(f"user {number}", number)] for number in range(600)]
    deep = json.loads('{"a":' * 150 + "1" + "}" * 150)
    check_json(deep, table_of(json.dumps(deep).encode()).to_pylist()[0])
    assert table_of(b"[]").num_rows == 0 and table_of(b"[{}, {}]").num_rows == 2


def test_an_avro_schema_gives_the_columns(tmp_path: Path) -> None:
    kinds: dict[str, tuple[Any, Any]] = {
        "int": ("int", 7),
        "float": (["null", "float"], 0.5),
        "bytes": ("bytes", b"\xff\x00"),
        "price": ({"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}, decimal.Decimal("-19.90")),
        "day": ({"type": "int", "logicalType": "date"}, datetime.date(1969, 12, 31)),
        "time": ({"type": "int", "logicalType": "time-millis"}, datetime.time(1, 2, 3, 4000)),
        "at": ({"type": "long", "logicalType": "timestamp-millis"}, datetime.datetime(2024, 1, 2, tzinfo=datetime.UTC)),
        "tags": ({"type": "array", "items": {"type": "enum", "name": "E", "symbols": ["A"]}}, ["A"]),
    }
    schema = {"type": "record", "name": "R", "fields": [{"name": name, "type": kinds[name][0]} for name in kinds]}
    rows = [{name: value for name, (_, value) in kinds.items()}]
    fastavro.writer(avro := io.BytesIO(), schema, rows)
    assert table_of(avro.getvalue()).to_pylist() == rows
    assert table_of(converted(avro.getvalue(), to="csv"), schema=schema, header_rows=1).to_pylist() == rows
    fr.Partition({"k": "/int"}, to="parquet").write(avro.getvalue(), tmp_path / "out")
    assert pyarrow.parquet.read_table(tmp_path / "out/k=7/part-000000.parquet", partitioning=None).to_pylist() == rows


def test_a_hive_layout_leaves_out_the_columns_that_folders_name(tmp_path: Path) -> None:
    rows = [{"k": number % 3 or None, "id": number} for number in range(10)]
    source = "\n".join(map(json.dumps, rows)).encode()
    by_key = fr.Partition({"k": "/k"}, to="parquet", batch=2, compress="zstd")
    assert by_key.write(source, tmp_path / "a").outputs == 6
    assert pyarrow.parquet.read_schema(tmp_path / "a/k=1/part-000001.parquet").names == ["id"]
    assert polars.read_parquet(tmp_path / "a/*/*.parquet", hive_partitioning=True).sort("id").to_dicts() == rows
    by_key.with_options(keep_keys=True).write(source, tmp_path / "b")
    assert pyarrow.parquet.read_schema(tmp_path / "b/k=1/part-000000.parquet").names == ["k", "id"]

    lost = "\n".join(json.dumps({"k": key, "id": 1}) for key in ["", "x" * 300, "fine"]).encode()
    with pytest.raises(fr.Error, match="keep_keys"):
        by_key.write(lost, tmp_path / "c")
    assert by_key.with_options(rejects="keep").write(lost, tmp_path / "c").rejected == 2


@pytest.mark.parametrize("cap", [1500, 6000, 100_000])
def test_max_size_is_a_hard_cap_for_parquet(cap: int, tmp_path: Path) -> None:
    rows = [
        {"k": number % 2, "text": f"{number**7:x}" * (1 + number // 1500), "l": [number]} for number in range(cap // 10)
    ]
    summary = fr.Partition({"k": "/k"}, to="parquet", max_size=cap).write(json.dumps(rows).encode(), tmp_path / "out")
    files = [tmp_path / "out" / name for name in summary.files]
    assert all(file.stat().st_size <= cap for file in files) and 2 < len(files) == summary.outputs
    assert sum(file.stat().st_size for file in files) > cap * len(files) // 3
    assert polars.read_parquet(files, hive_partitioning=True).to_dicts() == sorted(rows, key=lambda row: row["k"])
    with pytest.raises(fr.LimitError, match="max_size"):
        fr.Partition(to="parquet", max_size=100).split(b'{"a": 1}')


def test_a_stream_reports_bad_records_and_can_be_read_again() -> None:
    schema = {"type": "record", "name": "R", "fields": [{"name": "n", "type": "long"}]}
    source = b'{"n": 1}\n{"n": "x"}\n{"n": 3}\n'
    with pytest.raises(Exception, match=r"line 2.*should be a long"):
        pyarrow.table(fr.records(source, schema=schema))
    records = fr.records(io.BytesIO(source), schema=schema, rejects="keep")
    assert records.summary is None and duckdb.sql("select sum(n) from records").fetchall() == [(4,)]
    assert records.summary is not None and records.summary.rejects == b'{"n": "x"}\n'
    with pytest.raises(Exception, match="read already"):
        pyarrow.table(records)
    twice = fr.records([io.BytesIO(b"a,b\nx,1\n"), b'{"c": true}'])
    assert polars.DataFrame(twice).to_dicts() == pyarrow.table(twice).to_pylist()
    assert pyarrow.table(twice).to_pylist() == [{"a": "x", "b": 1, "c": None}, {"a": None, "b": None, "c": True}]


def test_a_header_with_no_rows_gives_its_columns() -> None:
    table = table_of(io.BytesIO(b"id,name\n"), from_="csv")
    assert (table.schema.names, table.num_rows) == (["id", "name"], 0)
