"""`fragmenta.dask` on a cluster of separate processes on loopback, against the same calls on one machine."""

import bz2
import csv
import gzip
import io
import json
import os
import random
import signal
import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import fragmenta as fr
import pytest

pytest.importorskip("distributed")

import dask.bag
import fragmenta.dask as fd
from distributed import Client, LocalCluster

BLOCK = 4000
RECORDS = [
    {"id": str(n), "state": ["NY", "CA", "a/b"][n % 7 % 3], "note": ["two\nlines", '"], {', "café, <b>"][n % 3]}
    for n in range(300)
]


def as_csv(delimiter: str = ",") -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(RECORDS[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(RECORDS * 3)
    return text.getvalue().encode()


def as_xml() -> bytes:
    rows = [f"<o id='{r['id']}'><state>{r['state']}</state><m:n><![CDATA[{r['note']}</o>]]></m:n></o>" for r in RECORDS]
    days = (f"<day n='{at}'>{'<!-- <o> -->'.join(rows[at : at + 10])}</day>\n" for at in range(0, len(rows), 10))
    return f"<?xml version='1.0'?>\n<all xmlns:m='urn:m'>{''.join(days)}</all>\n".encode()


ARRAY = json.dumps(RECORDS, indent=1).encode()
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS).encode()
FILES = {
    "array.json": ARRAY,
    "nested.json": b'{"before": [1], "orders": ' + ARRAY + b', "after": null}',
    "members.json": json.dumps({record["id"]: record for record in RECORDS}).encode(),
    "orders.jsonl": JSONL,
    "lines.json": JSONL,
    "orders.xml": as_xml(),
    "orders.csv": as_csv(),
    "excel.csv": b"\xef\xbb\xbfOrders;;\r\n\r\n" + as_csv(";"),
    "small.csv": b"id,state\n1,NY\n",
}
SPLITS = [
    ("array.json", fr.Json()),
    ("nested.json", fr.Json("$.orders", batch=7)),
    ("members.json", fr.Json("$.*")),
    ("orders.jsonl", fr.Json()),
    ("orders.jsonl", fr.Lines(header_lines=1)),
    ("orders.jsonl", fr.Delimiter(b'", "')),
    ("orders.jsonl", fr.Segments(700)),
    ("orders.xml", fr.Xml("o")),
    ("orders.csv", fr.Csv()),
    ("excel.csv", fr.Csv(max_size=500)),
]


@pytest.fixture(scope="module", autouse=True)
def client(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Client]:
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path_factory.mktemp("workers")}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def data(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("data")
    for name, content in FILES.items():
        (folder / name).write_bytes(content)
    (folder / "orders.csv.gz").write_bytes(gzip.compress(FILES["orders.csv"], compresslevel=0))
    return folder


def packed(fragments: Iterable[fr.Fragment]) -> list[bytes]:
    """The wire form has all of a fragment: its place, attributes, wrapper and gaps."""
    return [fragment.pack() for fragment in fragments]


def assert_split_alike(fragments: list[fr.Fragment], splitter: fr.Splitter, path: Path) -> None:
    assert packed(fragments) == packed(splitter.split(path, identifier=fragments[0].identifier))


def layout(folder: Path) -> dict[str, list[tuple[str, bytes]]]:
    """Each group's records in order, with their files' extension."""
    splitters = {".csv": fr.Csv(), ".json": fr.Json(), ".jsonl": fr.Json(), ".xml": fr.Xml("o")}
    groups = defaultdict(list)
    for path in sorted(folder.glob("*/*")):
        records = splitters[path.suffix].split(path).to_list()
        groups[unquote(path.parent.name)] += [(path.suffix, record) for record in records]
    assert groups
    return groups


def dying_once(marker: Path) -> Callable[[], None]:
    """A function that kills the process of its first caller."""

    def die() -> None:
        try:
            marker.touch(exist_ok=False)
        except FileExistsError:
            return
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    return die


@pytest.mark.parametrize(("name", "splitter"), SPLITS, ids=str)
def test_read_and_defragment_equal_one_machine(data: Path, name: str, splitter: fr.Splitter) -> None:
    bag = fd.read(data / name, splitter, blocksize=BLOCK)
    assert bag.npartitions > 2
    fragments, [merged] = dask.compute(bag, fd.defragment(bag))
    assert_split_alike(fragments, splitter, data / name)
    assert (merged.content, merged.count, merged.attributes["filename"]) == (FILES[name], len(fragments), name)


def test_a_killed_worker_changes_nothing(client: Client, data: Path, tmp_path: Path) -> None:
    bags = [fd.read(data / name, splitter, blocksize=3 * BLOCK) for name, splitter in SPLITS]
    bag = dask.bag.concat(bags).persist()
    before = packed(bag.compute())
    assert all(client.has_what().values()), "the worker that dies must take fragments with it"
    die = dying_once(tmp_path / "died")
    merged = fd.defragment(bag.map(lambda fragment: (fragment.index == 20 and die()) or fragment)).compute()
    assert (tmp_path / "died").exists()
    assert sorted(each.content for each in merged) == sorted(FILES[name] for name, _ in SPLITS)
    assert packed(bag.compute()) == before
    client.wait_for_workers(2, timeout=120)


def test_globs_give_a_set_for_each_file(data: Path) -> None:
    bag = fd.read([f"{data}/*l.csv", data / "orders.csv"], fr.Csv(), blocksize=BLOCK, attributes={"run": "7"})
    merged = fd.defragment(bag).compute()
    found = {each.attributes["filename"]: (each.content, each.attributes["run"]) for each in merged}
    assert found == {name: (FILES[name], "7") for name in ["excel.csv", "small.csv", "orders.csv"]}


@pytest.mark.parametrize("blocksize", [BLOCK, "1MB"])
def test_a_compressed_file_is_one_task(data: Path, blocksize: int | str) -> None:
    bag = fd.read(data / "orders.csv.gz", fr.Csv(), blocksize=blocksize)
    assert bag.npartitions == 1
    assert bag.map(bytes).compute() == fr.Csv().split(FILES["orders.csv"]).to_list()
    assert [each.content for each in fd.defragment(bag).compute()] == [FILES["orders.csv"]]


def test_partitions_can_be_passed_over_again(data: Path, tmp_path: Path) -> None:
    (tmp_path / "header.gz").write_bytes(gzip.compress(b"id,state\n"))
    streams = fd.read([data / "orders.csv.gz", tmp_path / "header.gz"], fr.Csv(), blocksize=10)
    bag = dask.bag.concat([streams, fd.read(data / "orders.csv", fr.Csv(), blocksize=BLOCK)]).persist()
    assert [bag.count().compute() for _ in range(2)] == [6 * len(RECORDS)] * 2
    assert streams.reduction(lambda rows: max(row.index for row in rows), max).compute() == 3 * len(RECORDS) - 1
    assert len(streams.repartition(npartitions=3).compute()) == 3 * len(RECORDS)


def test_a_large_compressed_file_is_not_held(tmp_path: Path) -> None:
    (tmp_path / "cut.gz").write_bytes(gzip.compress(JSONL * 400, compresslevel=0)[:-100])

    def stop(fragment: fr.Fragment) -> None:
        raise LookupError

    # To gather the fragments first would run into the damage at the end.
    with pytest.raises(LookupError):
        fd.read(tmp_path / "cut.gz", fr.Lines(), blocksize=BLOCK).map(stop).count().compute()


def test_an_archive_is_one_task(data: Path, tmp_path: Path) -> None:
    with tarfile.open(tmp_path / "all.tar", "w") as archive:
        for name in FILES:
            archive.add(data / name, name)
    assert fd.read(tmp_path / "all.tar", fr.Archive(), blocksize=BLOCK).map(bytes).compute() == list(FILES.values())


def test_odd_files(tmp_path: Path) -> None:
    for name, content in {"empty": b"", "a[1]": b"1\n", "a1": b"2\n"}.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "folder").mkdir()
    assert fd.read(tmp_path / "*", fr.Lines()).map(bytes).compute() == [b"2\n", b"1\n"]
    assert fd.read(tmp_path / "a[1]", fr.Lines()).map(bytes).compute() == [b"1\n"]
    assert fd.defragment(fd.read(tmp_path / "empty", fr.Lines())).compute() == []
    for missing in ["b", "*.json"]:
        with pytest.raises(FileNotFoundError):
            fd.read([tmp_path / "a1", tmp_path / missing], fr.Lines())
    with pytest.raises(IsADirectoryError):
        fd.read(tmp_path / "folder", fr.Lines())
    with pytest.raises(fr.OptionError, match="blocksize"):
        fd.read(tmp_path / "a1", fr.Lines(), blocksize=0)


def test_broken_input_is_an_error_with_its_place(tmp_path: Path) -> None:
    (tmp_path / "cut.json").write_bytes(ARRAY[:-1])
    with pytest.raises(fr.FormatError, match=r"cut\.json") as caught:
        fd.read(tmp_path / "cut.json", fr.Json(), blocksize=BLOCK)
    assert caught.value.offset == len(ARRAY) - 1


@pytest.mark.parametrize("encode", [bytes, lambda text: gzip.compress(text, compresslevel=0)], ids=["plain", "gzip"])
def test_a_changed_file_is_an_error(tmp_path: Path, encode: Callable[[bytes], bytes]) -> None:
    path = tmp_path / "log"
    path.write_bytes(encode(JSONL))
    os.utime(path, (1, 1))
    bag = fd.read(path, fr.Lines(), blocksize=BLOCK)
    path.write_bytes(encode(JSONL.upper()))
    with pytest.raises(OSError, match="has changed"):
        bag.count().compute()


def test_edits_are_merged(data: Path) -> None:
    def edit(order: fr.Fragment) -> fr.Fragment:
        return order.skip() if order.index % 2 else order.replace(b"%d" % order.index)

    [merged] = fd.defragment(fd.read(data / "nested.json", fr.Json("$.orders"), blocksize=BLOCK).map(edit)).compute()
    assert json.loads(merged.content) == {"before": [1], "orders": list(range(0, 300, 2)), "after": None}


def test_every_fragment_is_accounted_for() -> None:
    def make(identifier: str, index: int, body: bytes | None = None) -> fr.Fragment:
        return fr.Fragment(body or b"%d" % index, identifier=identifier, index=index, count=3)

    whole = [make(f"set {n}", index) for n in range(40) for index in range(3)]
    fragments = whole + whole[::2] + [make("holed", 0), make("holed", 2), make("set 0", 1, b"other")]
    random.Random(1).shuffle(fragments)
    bag = fd.defragment(dask.bag.from_sequence(fragments, npartitions=5), header="[", demarcator=",", footer="]")
    outcomes = defaultdict(list)
    for outcome in bag.compute():
        outcomes[type(outcome)].append(outcome)

    contents = {each.identifier: each.content for each in outcomes.pop(fd.Complete)}
    [holed], [rejected] = outcomes.pop(fd.Incomplete), outcomes.pop(fr.Rejected)
    assert not outcomes
    assert (holed.identifier, holed.missing) == ("holed", [range(1, 2)])
    assert list(map(bytes, holed.fragments)) == [b"0", b"2"]
    assert {contents.pop("set 0")[3:-3], bytes(rejected.fragment)} == {b"1", b"other"}
    assert contents == {f"set {n}": b"[0,1,2]" for n in range(1, 40)}


def test_a_set_that_cannot_be_merged_comes_back() -> None:
    first, second = fr.Json().split(b"[1,2]")
    [outcome] = fd.defragment(dask.bag.from_sequence([first.replace(b"{"), second], npartitions=2)).compute()
    assert isinstance(outcome, fr.Unmerged) and list(map(bytes, outcome.fragments)) == [b"{", b"2"]
    with pytest.raises(TypeError, match="must hold fragments"):
        fd.defragment(dask.bag.from_sequence([b"1"])).compute()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("array.json", {}),
        ("array.json", {"to": "csv"}),
        ("nested.json", {"path": "$.orders"}),
        ("members.json", {"path": "$.*"}),
        ("members.json", {"path": "$.*", "select": ["key=fieldName(.)", "state"], "to": "csv"}),
        ("orders.jsonl", {"where": "/id > 250 or /state = 'CA'", "select": ["id"]}),
        ("orders.jsonl", {}),
        ("orders.jsonl", {"path": "$"}),
        ("lines.json", {}),
        ("orders.xml", {"element": "o"}),
        ("orders.csv", {"quote": '"', "to": "jsonl"}),
        ("excel.csv", {}),
        ("orders.csv.gz", {}),
    ],
    ids=str,
)
def test_partition_equals_one_machine(data: Path, tmp_path: Path, name: str, options: dict[str, Any]) -> None:
    partitioner = fr.Partition({"state": "/state"}, **options)
    expected = partitioner.write(data / name, tmp_path / "one")
    summaries = fd.partition(data / name, partitioner, tmp_path / "many", blocksize=BLOCK)
    assert (len(summaries) == 1) == (name.endswith(".gz") or options == {"path": "$"})
    assert sum(summary.records_out for summary in summaries) == expected.records_out
    assert layout(tmp_path / "many") == layout(tmp_path / "one")


def files_of(folder: Path) -> list[bytes]:
    return [path.read_bytes() for path in sorted(folder.glob("part-*"))]


def rows_of(parts: list[bytes]) -> list[bytes]:
    """The lines of CSV files, with the header that they all have only once."""
    [header] = {part.splitlines()[0] for part in parts}
    return [header, *(row for part in parts for row in part.splitlines()[1:])]


@pytest.mark.parametrize(
    ("contents", "options"),
    [
        ([b"item\tsize; cm\n" + b"a\t5\n" * 2000 + b"b\t5; 6\n" * 2000], {}),
        ([b"id,7\n" + b"a,x\n" * 2000 + b"b,8\n" * 2000], {}),
        ([b'{"a":1}\n' * 2000 + b'{"b":2,"a":3}\n' * 2000], {}),
        ([b"<r>" + b"<o><t>a</t></o>" * 1000 + b"<p><t>b</t><t>c</t></p></r>"], {}),
        ([json.dumps({f"u{n}": {"n": n} for n in range(1000)}).encode()], {"path": "$.*"}),
        ([b"x,y\n" + b"1,a\n" * 2000, b"y;z\n" + b"b;c\n" * 2000], {}),
        ([b"x,y\n" + b"1,a\n" * 2000, b'{"z":1}\n' * 2000], {}),
    ],
    ids=["delimiter", "header", "columns", "lists", "names", "headers", "formats"],
)
def test_blocks_have_one_reading_and_one_shape(tmp_path: Path, contents: list[bytes], options: dict[str, Any]) -> None:
    paths = [tmp_path / f"in-{number}" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    partitioner = fr.Partition(to="csv", **options)
    partitioner.write(paths, tmp_path / "one")
    assert len(fd.partition(paths, partitioner, tmp_path / "many", blocksize=BLOCK)) > len(paths)
    assert rows_of(files_of(tmp_path / "many")) == rows_of(files_of(tmp_path / "one"))


def test_parquet_has_one_schema_across_blocks(tmp_path: Path) -> None:
    parquet = pytest.importorskip("pyarrow.parquet")
    contents = {
        "late.jsonl": b'{"k":"a","n":1}\n' * 1000 + b'{"k":"b","n":2.5,"tags":["x"]}\n',
        "zips.csv": b"k,zip,n\n" + b"a,10001,1\n" * 1000 + b"b,02134,2\n",
        "items.xml": b"<r>" + b"<o k='a'><t>1</t></o>" * 500 + b"<o k='b'><t>2</t><t>3</t></o></r>",
    }
    partitioner = fr.Partition({"k": "k"}, to="parquet")
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
        one, many = tmp_path / f"one-{name}", tmp_path / f"many-{name}"
        partitioner.write(tmp_path / name, one)
        assert len(fd.partition(tmp_path / name, partitioner, many, blocksize=BLOCK)) > 1
        schemas = {parquet.read_schema(path) for folder in [one, many] for path in folder.glob("*/*.parquet")}
        assert len(schemas) == 1
        assert parquet.read_table(many).to_pylist() == parquet.read_table(one).to_pylist()


def test_avro_files_of_two_schemas_give_parquet_of_one(tmp_path: Path) -> None:
    parquet = pytest.importorskip("pyarrow.parquet")
    fr.convert(b'[{"day":"01 a","x":1},{"day":"02 b","x":2}]', tmp_path / "a.avro")
    fr.convert(b'[{"day":"01 c","y":true},{"day":"01 d","y":false}]', tmp_path / "b.avro")
    fd.partition(tmp_path / "*.avro", fr.Partition(to="parquet"), tmp_path / "out")
    assert [parquet.read_schema(path).names for path in (tmp_path / "out").iterdir()] == [["day", "x", "y"]] * 2

    by_day = fr.Partition({"day": "day"}, select=["day=substring(/day, 0, 2)", "x"], to="parquet")
    fd.partition(tmp_path / "*.avro", by_day, tmp_path / "days")
    assert {tuple(parquet.read_schema(path).names) for path in tmp_path.glob("days/*/*")} == {("x",)}


def test_a_file_is_one_block_where_paths_go_above_the_record(data: Path, tmp_path: Path) -> None:
    partitioner = fr.Partition(path="$.orders", select=["../before"], to="jsonl")
    assert len(fd.partition(data / "nested.json", partitioner, tmp_path / "out", blocksize=BLOCK)) == 1
    assert files_of(tmp_path / "out") == [b'{"before":[1]}\n' * len(RECORDS)]
    with pytest.raises(fr.FormatError, match="the whole input is one record"):
        fd.partition(data / "nested.json", fr.Partition(), tmp_path / "whole", blocksize=BLOCK)


def test_paths_and_rejects_are_judged_on_the_whole_run(tmp_path: Path) -> None:
    source, out = tmp_path / "events.jsonl", tmp_path / "out"
    source.write_bytes(b'{"a":1}\n' * 1000 + b"oops\n" * 2000 + b'{"b":1}\n' * 1000)
    lenient = fr.Partition(rejects="keep", where="/a = 1 or /b = 1")
    with pytest.raises(fr.LimitError, match="2000 of 4000") as caught:
        fd.partition(source, lenient.with_options(max_rejects=1999), out, blocksize=BLOCK)
    assert b"".join(summary.rejects for summary in caught.value.summaries) == b"oops\n" * 2000
    with pytest.raises(fr.FormatError, match="every record was rejected"):
        fd.partition(source, lenient.with_options(where="toNumber('x') = 1"), out, blocksize=BLOCK)
    with pytest.raises(fr.FormatError, match="no record has /typo"):
        fd.partition(source, lenient.with_options(where="/a = 1 or /b = 1 or /typo = 1"), out, blocksize=BLOCK)
    assert not out.exists()
    summaries = fd.partition(source, lenient.with_options(max_rejects=2000), out, blocksize=BLOCK)
    assert sum(summary.records_out for summary in summaries) == 2000


def test_partition_keys_and_bad_records(tmp_path: Path) -> None:
    source = tmp_path / "events.jsonl"
    source.write_bytes(JSONL + b"\n" * 2 * BLOCK + b'oops\n{"rare": 1}\n')
    source.chmod(0o600)
    with pytest.raises(fr.FormatError) as caught:
        fd.partition(source, fr.Partition({"k": "/rare"}), tmp_path / "out", blocksize=BLOCK)
    assert "events.jsonl from byte" in caught.value.__notes__[0]
    with pytest.raises(fr.FormatError, match="by k: no record has /typo; the first records have /id, "):
        fd.partition(source, fr.Partition({"k": "/typo"}, rejects="keep"), tmp_path / "out", blocksize=BLOCK)
    assert not (tmp_path / "out").exists()

    summaries = fd.partition(source, fr.Partition({"k": "/rare"}, rejects="keep"), tmp_path / "out", blocksize=BLOCK)
    assert b"".join(summary.rejects for summary in summaries) == b"oops\n"
    sizes = {group: len(records) for group, records in layout(tmp_path / "out").items()}
    assert sizes == {"k=1": 1, "k=__HIVE_DEFAULT_PARTITION__": len(RECORDS)}
    assert os.name != "posix" or (tmp_path / "out").stat().st_mode & 0o077 == 0
    with pytest.raises(FileExistsError):
        fd.partition(source, fr.Partition(), tmp_path / "out")
    with pytest.raises(fr.OptionError, match="rejects_file"):
        fd.partition(source, fr.Partition(rejects_file=tmp_path / "bad"), tmp_path / "other")


def test_partition_survives_a_killed_worker(client: Client, data: Path, tmp_path: Path) -> None:
    def die_after_writing() -> None:
        append = fr.Partition.append

        def dying(self: fr.Partition, source: Any, folder: Path, **options: Any) -> fr.PartitionSummary:
            summary = append(self, source, folder, **options)
            if not (tmp_path / "died").exists():
                (folder / ".unfinished").mkdir(exist_ok=True)
            die()
            return summary

        fr.Partition.append = dying

    partitioner, die = fr.Partition({"state": "/state"}), dying_once(tmp_path / "died")
    paths = [data / name for name in ["array.json", "orders.jsonl", "orders.csv", "orders.xml"]]
    fd.partition(paths, partitioner, tmp_path / "calm", blocksize=BLOCK)
    client.run(die_after_writing)
    fd.partition(paths, partitioner, tmp_path / "killed", blocksize=BLOCK)
    calm, killed = (
        {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}
        for folder in [tmp_path / "calm", tmp_path / "killed"]
    )
    assert (tmp_path / "died").exists() and killed == calm
    client.wait_for_workers(2, timeout=120)


def shout(fragment: fr.Fragment) -> fr.Fragment:
    """Skips whole blocks, the first and the last among them, and edits the rest."""
    assert fragment.count is not None
    if fragment.index < 60 or 120 <= fragment.index < 200 or fragment.index > fragment.count - 60:
        return fragment.skip()
    return fragment.replace(bytes(fragment).replace(b"NY", b"New York"))


@pytest.mark.parametrize(
    ("name", "splitter"), [("nested.json", fr.Json("$.orders")), ("orders.xml", fr.Xml("o")), ("orders.csv", fr.Csv())]
)
def test_map_equals_one_machine(data: Path, tmp_path: Path, name: str, splitter: fr.Splitter) -> None:
    fd.map(data / name, splitter, tmp_path / name, shout, blocksize=BLOCK)
    assert (tmp_path / name).read_bytes() == bytes(fr.merge(map(shout, splitter.split(data / name))))


def test_map_gives_back_a_document_with_no_items(tmp_path: Path) -> None:
    empty, out = b'{"orders": [], "note": "' + b"x" * 2 * BLOCK + b'"}', io.BytesIO()
    (tmp_path / "empty.json").write_bytes(empty)
    fd.map(tmp_path / "empty.json", fr.Json("$.orders"), out, shout, blocksize=BLOCK)
    assert out.getvalue() == empty


@pytest.mark.parametrize("name", ["orders.csv", "orders.csv.gz"])
@pytest.mark.parametrize("scheduler", [None, "threads"])
def test_write_restores_a_bag(data: Path, name: str, scheduler: str | None) -> None:
    with dask.config.set(scheduler=scheduler or "dask.distributed"):
        bag = fd.read(data / name, fr.Csv(), blocksize=BLOCK)
        for each in (bag, bag.persist()):
            fd.write(each, out := io.BytesIO())
            assert out.getvalue() == FILES["orders.csv"]


def test_write_leaves_no_file_if_a_fragment_is_missing(data: Path, tmp_path: Path) -> None:
    bag = fd.read(data / "array.json", fr.Json(), blocksize=BLOCK)
    with pytest.raises(fr.MergeError, match="fragment 200 is missing"):
        fd.write(bag.filter(lambda fragment: fragment.index != 200), tmp_path / "out.json")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(os.name != "posix", reason="it has no modes")
def test_a_written_file_is_no_more_readable_than_its_source(tmp_path: Path) -> None:
    (tmp_path / "secret.json").write_bytes(ARRAY)
    (tmp_path / "secret.json").chmod(0o600)
    fd.write(fd.read(tmp_path / "secret.json", fr.Json(), blocksize=BLOCK), tmp_path / "out.json")
    assert (tmp_path / "out.json").stat().st_mode & 0o077 == 0


def in_streams(content: bytes) -> bytes:
    return b"".join(bz2.compress(content[at : at + 1500]) for at in range(0, len(content), 1500))


def test_a_file_of_bzip2_is_shared_out_and_survives_a_killed_worker(client: Client, tmp_path: Path) -> None:
    path, splitter, die = tmp_path / "orders.xml.bz2", fr.Xml("o"), dying_once(tmp_path / "died")
    path.write_bytes(in_streams(FILES["orders.xml"]))

    def die_in_the_next_block() -> None:
        run_task = fr.Splitter.run_task
        # The class is compiled, but its subclasses can be changed.
        fr.Xml.run_task = lambda self, source, task: (len(task) > 100 and die()) or run_task(self, source, task)

    client.run(die_in_the_next_block)
    bag = fd.read(path, splitter, blocksize=BLOCK)
    assert (tmp_path / "died").exists() and bag.npartitions > 2
    assert_split_alike(bag.compute(), splitter, path)
    client.wait_for_workers(2, timeout=120)


@pytest.mark.parametrize("name", ["orders.jsonl", "orders.xml", "orders.csv"])
def test_partition_cuts_a_file_of_bzip2(data: Path, tmp_path: Path, name: str) -> None:
    (tmp_path / f"{name}.bz2").write_bytes(in_streams(FILES[name]))
    partitioner = fr.Partition({"state": "/state"}, **({"element": "o"} if name.endswith("xml") else {}))
    assert len(fd.partition(tmp_path / f"{name}.bz2", partitioner, tmp_path / "cut", blocksize=BLOCK)) > 2
    partitioner.write(data / name, tmp_path / "whole")
    assert layout(tmp_path / "cut") == layout(tmp_path / "whole")
