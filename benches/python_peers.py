"""The peers that are called from Python. Each is imported only by its own worker, and off the clock."""

import csv
import io
import json
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from answers import Options, Task, chunked, copied, counted, listed, sized, tabled, total_length, written

RAW_LINES = "FORMAT csv, HEADER false, QUOTE '', DELIMITER '\x01'"
# Each query, and the options of its COPY. Where records stay JSON it copies their text, which is its fastest way.
DUCKDB = {
    "DuckDB print": ("FROM read_json_objects({}, format = 'array')", RAW_LINES),
    "DuckDB print, compacting": ("SELECT json(json) FROM read_json_objects({}, format = 'array')", RAW_LINES),
    "DuckDB partition": (
        "SELECT json, json->>'state' AS state FROM read_ndjson_objects({})",
        RAW_LINES + ", PARTITION_BY (state)",
    ),
    "DuckDB select": ("SELECT id, state, customer.name FROM read_ndjson({})", "FORMAT csv"),
    "DuckDB where": ("FROM read_ndjson_objects({}) WHERE json->>'state' = 'NY'", RAW_LINES),
    "DuckDB to JSON Lines": ("FROM read_csv({}, all_varchar = true)", "FORMAT json"),
    "DuckDB to CSV": ("FROM read_ndjson({})", "FORMAT csv"),
    "DuckDB to Parquet": ("FROM read_json({})", "FORMAT parquet, COMPRESSION snappy"),
}
# Python only starts these, so every interface is set beside them.
ENGINES = {*DUCKDB, "chdb", "Polars", "pyarrow", "pyarrow.csv", "xml2arrow"}
# These are set beside the Python package.
LIBRARIES = {"stringzilla", "bytes.split", "bytes.splitlines", "memoryview", "msgspec.Raw", "lxml", "csv.reader"}
LIBRARIES |= {"text-splitter", "chonkie-core"}


def xml_table(name: str, path: str, levels: list[str], fields: dict[str, str]) -> dict[str, Any]:
    columns = [
        {"name": field.replace("/", "_").lstrip("@"), "xml_path": f"{path}/{field}", "data_type": kind}
        for field, kind in fields.items()
    ]
    nullable = [column | {"nullable": True} for column in columns]
    return {"name": name, "xml_path": path.rpartition("/")[0], "levels": levels, "fields": nullable}


def xml2arrow(source: str, schema_file: str) -> Task:
    """It is given the schema. It has no lists, so the items are a second table."""
    texts = dict.fromkeys(["@m:time", "customer/name", "state", "m:origin/@system", "note"], "Utf8")
    records = xml_table("records", "/records/record", ["record"], {"@id": "Int64", "customer/@id": "Int64"} | texts)
    item = {"item/@sku": "Utf8", "item/@n": "Int64", "item": "Utf8"}
    items = xml_table("items", "/records/record/items", ["record", "item"], item)
    Path(schema_file).write_text(json.dumps({"tables": [records, items | {"xml_path": "/records/record/items"}]}))
    import_module("pyarrow")
    parser = import_module("xml2arrow").XmlToArrowParser(schema_file)
    return partial(parser.parse, source), lambda tables: tabled(tables["records"])


def engine(name: str, source: str, output: str) -> Task:
    """Those that write Parquet use Snappy, as fragmenta does."""
    match name:
        case "chdb":
            copy = f"INSERT INTO FUNCTION file('{output}', Parquet) SELECT * FROM file('{source}', JSONEachRow)"
            codec = "SETTINGS output_format_parquet_compression_method = 'snappy'"
            return partial(import_module("chdb").query, f"{copy} {codec}"), written
        case "Polars":
            scan = partial(import_module("polars").scan_csv, source, try_parse_dates=True)
            return lambda: scan().sink_parquet(output, compression="snappy"), written
        case "pyarrow":
            return partial(import_module("pyarrow.json").read_json, source), tabled
        case "pyarrow.csv":
            reader = import_module("pyarrow.csv")
            return partial(reader.read_csv, source, parse_options=reader.ParseOptions(newlines_in_values=True)), tabled
        case "xml2arrow":
            return xml2arrow(source, output)
    query, options = DUCKDB[name]
    connection = import_module("duckdb").connect(config={"enable_external_file_cache": False})
    connection.execute("SET enable_progress_bar = false")
    return partial(connection.execute, f"COPY ({query.format(repr(source))}) TO '{output}' ({options})"), written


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


def library(name: str, settings: Options, action: str, source: str) -> Task:
    content = Path(source).read_bytes()
    match name:
        case "memoryview":
            view, size = memoryview(content), int(settings["size"])
            return lambda: [view[at : at + size] for at in range(0, len(view), size)], listed
        case "stringzilla":
            import stringzilla

            # Its paths for AVX-512 are named after these processors.
            wanted = [one for one in stringzilla.__capabilities__ if one not in ("skylake", "icelake")]
            stringzilla.reset_capabilities(wanted)
            # Without the last newline, after which it would give an empty piece.
            view, sequence = memoryview(content)[:-1], settings.get("sequence", "\n")
            return lambda: stringzilla.Str(view).split(sequence), listed
        case "bytes.split":
            return partial(content[:-1].split, b"\n"), copied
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
        case "text-splitter":
            splitter = import_module("semantic_text_splitter").TextSplitter(int(settings["max_size"]), trim=False)
            return partial(splitter.chunks, content.decode()), chunked
        case "chonkie-core":
            chunk, size = import_module("chonkie_core").chunk, int(settings["max_size"])
            return lambda: [bytes(piece) for piece in chunk(content, size=size)], listed
    return lxml(content)
