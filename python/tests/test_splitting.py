"""Options, sources, errors and the sequence of fragments."""

import array
import gc
import gzip
import io
import mmap
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

import fragmenta as fr
import numpy as np
import pyarrow as pa
import pytest


@pytest.mark.parametrize(
    ("make", "options", "name"),
    [
        (fr.Lines, {"batch": 0}, "batch"),
        (fr.Lines, {"batch": -1}, "batch"),
        (fr.Lines, {"batch": 1.5}, "batch"),
        (fr.Lines, {"batch": [1, 2]}, "batch"),
        (fr.Lines, {"bacth": 1}, "bacth"),
        (fr.Lines, {"max_size": "10 parsecs"}, "max_size"),
        (fr.Lines, {"newline": "cr"}, "newline"),
        (fr.Lines, {"record_start": "("}, "record_start"),
        (fr.Lines, {"header_lines": 1, "header_prefix": "#"}, "header_prefix"),
        (fr.Lines, {"rejects": print}, "rejects"),
        (fr.Segments, {"size": 0}, "size"),
        (fr.Segments, {"size": 4, "batch": 2}, "batch"),
        (fr.Delimiter, {"sequence": b""}, "sequence"),
        (fr.Delimiter, {"sequence": 10}, "sequence"),
        (fr.Json, {"path": "$["}, "path"),
        (fr.Json, {"omit": ["$.a"]}, "omit"),
        (fr.Json, {"rejects": "file"}, "rejects"),
        (fr.Xml, {"element": "a", "depth": 2}, "element|depth"),
        (fr.Csv, {"delimiter": ";;"}, "delimiter"),
        (fr.Archive, {"format": "rar"}, "format"),
        (fr.Defragmenter, {"timeout": -1}, "timeout"),
        (fr.Defragmenter, {"max_sets": 0}, "max_sets"),
        (fr.Defragmenter, {"format": "zip", "header": "["}, "format"),
        (fr.BinPacker, {"min_entries": 5, "max_entries": 2}, "max_entries"),
        (fr.BinPacker, {"end_on": "ab"}, "end_on"),
        (fr.DocumentMerger, {"charset": "runes"}, "charset"),
        (fr.Partition, {"by": {"a": "/["}}, "by"),
        (fr.Partition, {"by": "/a"}, "by"),
        (fr.Partition, {"to": "yaml"}, "to"),
        (fr.Partition, {"batch": 0}, "batch"),
    ],
)
def test_a_bad_option_raises_at_construction_and_names_itself(make: Any, options: dict[str, Any], name: str) -> None:
    with pytest.raises(fr.OptionError, match=f"^({name})"):
        make(**options)


@pytest.mark.parametrize(
    ("splitter", "content", "parts"),
    [
        (fr.Segments("0.002kB", decompress=True), gzip.compress(b"abc"), [b"ab", b"c"]),
        (fr.Delimiter(",", skip_empty=True, max_item=9, threads=1), b"a,,b", [b"a", b"b"]),
        (fr.Lines(newline="lf", header_lines=1), b"h\na\rb\n", [b"h\na\rb\n"]),
        (fr.Json(multiple=True, allow_nan=True, max_depth=2), b"[NaN] [2]", [b"[NaN]", b"[2]"]),
        (fr.Json(validate=False), b"[oops]", [b"oops"]),
        (fr.Json("$.a", envelope=True, omit=["$.b", "$.c"]), b'{"a":[1],"b":2,"c":3}', [b'{"a":[1]}']),
        (fr.Xml(depth=0, multiple=True), b"<a/><b/>", [b"<a/>", b"<b/>"]),
        (fr.Csv(quote=None, delimiter=";", skip_rows=1), b't\nh\n"a\nb\n', [b'h\n"a\n', b"h\nb\n"]),
        (fr.Lines(batch=np.int64(2)).with_options(trim=True), b"a\nb\nc\n", [b"a\nb", b"c"]),
    ],
    ids=lambda value: repr(value) if isinstance(value, fr.Splitter) else "",
)
def test_options_reach_the_library_and_survive_pickling(
    splitter: fr.Splitter, content: bytes, parts: list[bytes]
) -> None:
    assert splitter.split(content).to_list() == parts
    assert pickle.loads(pickle.dumps(splitter)).split(content).to_list() == parts


def test_repr_shows_what_was_given_but_no_password() -> None:
    assert repr(fr.Json("$.a", batch=2)) == "Json(path='$.a', batch=2)"
    assert repr(fr.Archive(password="secret")) == "Archive(password=...)"


def test_every_kind_of_source(tmp_path: Path) -> None:
    class OnlyRead(io.BufferedIOBase):
        pieces = iter([b"a\n", b"b\n", b""] * 2)

        def read(self, size: int | None = -1) -> bytes:
            return next(self.pieces)

    content, path = b"a\nb\n", tmp_path / "lines"
    path.write_bytes(content)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        sources = [path, str(path), content, bytearray(content), array.array("H", content), mapped, OnlyRead()]
        sources += [memoryview(b"a-\n-b-\n-")[::2], np.frombuffer(content, "u1").reshape(2, 2), fr.RangeSource(path)]
        sources += [fr.Fragment(content, identifier="x", index=0), fr.merge(fr.Lines().split(content))]
        for source in sources:
            assert fr.Lines().split(source).to_list() == [b"a\n", b"b\n"]
            assert [bytes(line) for line in fr.Lines().stream(source)] == [b"a\n", b"b\n"]
        assert len(fr.Lines().split(file)) == len(fr.Lines().split(path, map=False)) == 2
    for wrong, problem in [(5, "not int"), (io.StringIO("a"), "binary mode")]:
        with pytest.raises(TypeError, match=problem):
            fr.Lines().split(wrong)


def test_attributes_and_identifier_are_inherited() -> None:
    label = {"attributes": {"from": "here"}, "identifier": "set"}
    lines = fr.Lines()
    for line in [
        lines.split(b"a\n", **label)[0],
        next(lines.stream(b"a\n", **label)),
        next(lines.stream(io.BytesIO(b"a\n"), **label)),
        lines.feeder(**label).feed(b"a\nand enough to rule out compression")[0],
    ]:
        assert (line.identifier, line.attributes["from"]) == ("set", "here")
        assert fr.Segments(1).split(line)[0].attributes["from"] == "here"


def test_errors_have_their_place_and_pickle(tmp_path: Path) -> None:
    path = tmp_path / "bad.json"
    path.write_bytes(b"[1,\n2 3]")
    with pytest.raises(fr.FormatError, match=r"bad\.json:2:3: ") as raised:
        fr.Json().split(path)
    error = pickle.loads(pickle.dumps(raised.value))
    assert isinstance(error, ValueError) and (error.path, error.line, error.column, error.offset) == (
        str(path),
        2,
        3,
        6,
    )
    with pytest.raises(FileNotFoundError) as missing:
        fr.Json().split(tmp_path / "absent")
    assert missing.value.filename == str(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match="a str is a path"):
        fr.Json().split("[1, 2]")
    with pytest.raises(fr.LimitError):
        fr.Lines(max_item=2).split(b"long\n")


def test_fragments_before_an_error_are_not_lost() -> None:
    content = b"[1, 2, 3333333333333333, oops]"
    for source in (content, io.BytesIO(content)):
        stream = fr.Json().stream(source)
        assert [next(stream).text() for _ in range(3)] == ["1", "2", "3333333333333333"]
        with pytest.raises(fr.FormatError):
            next(stream)
        assert list(stream) == []
    feeder, found = fr.Json().feeder(name="socket"), []
    with pytest.raises(fr.FormatError, match=r"^socket:1:") as raised:
        found += feeder.feed(content)
        feeder.finish()
    assert len([*found, *raised.value.fragments]) == 3


def test_exceptions_of_callbacks_come_out_as_they_are() -> None:
    class Broken:
        def read(self, *_: object) -> bytes:
            raise ZeroDivisionError

        write = read

    broken, lines = Broken(), fr.Lines()
    for call in [
        lambda: lines.split(broken),
        lambda: list(lines.stream(broken)),
        lambda: lines.dry_run(broken),
        lambda: list(fr.Archive().stream(broken)),
        lambda: fr.Partition(from_="csv").split(broken),
        lambda: lines.plan(fr.RangeSource.from_reader(broken.read, 100, "1"), 10),
        lambda: fr.Json(rejects=broken.read).split(b"1\noops\n"),
        lambda: list(fr.Json(rejects=broken.read).stream(b"1\noops\n")),
        lambda: fr.merge(lines.split(b"a")).write(broken),
    ]:
        with pytest.raises(ZeroDivisionError):
            call()


def test_rejects_get_bad_lines() -> None:
    bad: list[fr.BadLine] = []
    assert fr.Json(rejects=bad.append).split(b"1\n{oops\n2\n").to_list() == [b"1", b"2"]
    assert [(line.offset, line.content, line.error.line) for line in bad] == [(2, b"{oops", 2)]


def test_fragments_are_a_sequence() -> None:
    plain = [b"%d" % number for number in range(7)]
    parts = fr.Delimiter(",").split(b",".join(plain))
    assert [bytes(parts[at]) for at in range(-7, 7)] == plain * 2
    assert [bytes(part) for part in reversed(parts)] == plain[::-1]
    for chosen in [slice(2, 5), slice(5, 2), slice(None, None, -2), slice(-99, 99), slice(9, None), slice(1, None, 3)]:
        assert parts[chosen].to_list() == plain[chosen]
    for outside in (7, -8):
        with pytest.raises(IndexError):
            parts[outside]


def test_views_are_read_only_and_outlive_their_parents(tmp_path: Path) -> None:
    path = tmp_path / "mapped"
    path.write_bytes(b"line\n" * 100_000)
    lines = fr.Lines().split(path)
    body, offsets, lengths = lines[-1].body, np.asarray(lines.offsets), np.asarray(lines[2:].lengths)
    assert np.shares_memory(offsets, np.asarray(lines.offsets))
    del lines
    gc.collect()
    assert body == b"line\n" and body.readonly and not offsets.flags.writeable
    assert (offsets == np.arange(100_000) * 5).all() and lengths.tolist() == [5] * 99_998
    assert list(fr.Lines().split(b"").offsets) == []


def test_a_split_borrows_its_buffer_and_a_fragment_made_by_hand_does_not() -> None:
    buffer = bytearray(b"a\nb\n")
    lines, own = fr.Lines().split(buffer), fr.Fragment(buffer, identifier="x", index=0)
    buffer[0] = ord("z")
    assert (bytes(lines[0]), bytes(own)) == (b"z\n", b"a\nb\n")
    with pytest.raises(BufferError):
        buffer.clear()
    del lines
    buffer.clear()


def test_a_wrapped_fragment() -> None:
    row = fr.Csv().split(b"h\n1\n2\n")[1]
    assert (bytes(row), memoryview(row), row.body, row.text()) == (b"h\n2\n", b"h\n2\n", b"2\n", "h\n2\n")
    assert (len(row), row.length, row.offset, row.index, row.count, row.format) == (4, 2, 4, 1, 2, "csv")


@pytest.mark.parametrize("splitter", [fr.Lines(), fr.Lines(trim=True), fr.Csv()], ids=repr)
def test_arrow(splitter: fr.Splitter) -> None:
    parts = splitter.split(b"h\n1\n22\n333\n")
    for some in (parts, parts[1:], parts[::-1], parts[:0]):
        exported = pa.array(some)
        exported.validate(full=True)
        assert exported.to_pylist() == some.to_list()


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary(), pa.string(), pa.large_string()])
def test_arrow_gives_the_type_that_is_asked_for(kind: pa.DataType) -> None:
    array = pa.array(fr.Lines().split("é\nb".encode()), type=kind)
    array.validate(full=True)
    assert array.equals(pa.array(["é\n", "b"], type=kind))


def test_arrow_refuses_text_that_is_cut_inside_a_character() -> None:
    with pytest.raises(fr.FormatError, match="position 0 is not UTF-8"):
        pa.array(fr.Segments(1).split("é".encode()), type=pa.string())


def test_a_split_fails_if_every_line_is_rejected() -> None:
    bad: list[fr.BadLine] = []
    with pytest.raises(fr.FormatError, match="every line was rejected, 2 in all"):
        fr.Json(rejects=bad.append).split(b"{bad\n\n{worse")
    assert len(bad) == 2


def test_arrow_borrows_what_lies_end_to_end_until_it_is_dropped() -> None:
    buffer = bytearray(b"a\nb\n")
    exported = pa.array(fr.Lines().split(buffer))
    assert exported.buffers()[2].address == np.frombuffer(buffer, "u1").ctypes.data
    fr.Lines().split(buffer).__arrow_c_array__()
    with pytest.raises(BufferError):
        buffer.clear()
    del exported
    buffer.clear()


def test_a_stream_in_stretches_with_notes() -> None:
    content = b"# title\na,b\n1,2\n3,4\n5,6\n"
    stream = fr.Csv().stream(content)
    first = next(stream)
    assert [bytes(first), *(part for many in iter(stream.next_many, None) for part in many.to_list())] == [
        b"a,b\n%s\n" % row for row in (b"1,2", b"3,4", b"5,6")
    ]
    assert stream.position == len(content) and "title" in stream.notes[0]


def test_a_plan_over_a_store_travels() -> None:
    content, lines = b"".join(b"%d\n" % number for number in range(1000)), fr.Lines(batch=7)
    source = fr.RangeSource.from_reader(lambda start, end: content[start:end], len(content), "v1", identifier="set")
    ranges = pickle.loads(pickle.dumps(lines.plan(source, "1kB")))
    assert len(ranges) > 2 and [index for one in ranges for index in one.indexes] == list(range(143))
    assert bytes(fr.merge(part for one in ranges for part in lines.split_range(source, one))) == content
    with pytest.raises(OSError, match="has changed"):
        lines.split_range(fr.RangeSource.from_reader(lambda *_: b"", len(content), "v2"), ranges[0])


def test_dry_run_print_and_inspect() -> None:
    content, out = b'{"rows": ["a", {\n"b": 1}]}', io.BytesIO()
    assert fr.Json("$.rows").dry_run(content).fragments == 2
    fr.Json("$.rows").print(content, out, style="raw")
    assert out.getvalue() == b'a\n{"b":1}\n'
    report = fr.inspect(content)
    assert (report.format, report.problem, report.groups[0]["count"]) == ("json", None, 2) and "rows" in str(report)


def test_planning_in_rounds() -> None:
    splitter, content = fr.Csv(batch=3), b"n,note\n" + b'1,"two\nlines"\n' * 100
    planning = splitter.planning(content, 300)
    while tasks := planning.tasks():
        for task in tasks:
            planning.submit(splitter.run_task(content, task))
    ranges = planning.finish()
    assert planning.is_done and len(ranges) == 5
    found = [batch for each in ranges for batch in splitter.split_range(content, each).to_list()]
    assert found == splitter.split(content).to_list()


def test_the_command() -> None:
    command = [Path(sys.executable).with_name("fragmenta"), "split", "json", "-", "--print"]
    assert subprocess.run(command, input=b"[1,2]", capture_output=True, check=True).stdout == b"1\n2\n"
    assert subprocess.run(command, input=b"[1,", capture_output=True).returncode == 1
    assert subprocess.run([sys.executable, "-m", "fragmenta", "nonsense"], capture_output=True).returncode == 2


def test_an_array_of_objects_is_not_split_as_its_pointers() -> None:
    with pytest.raises(TypeError, match="objects"):
        fr.Lines().split(np.array(["a", "b"], dtype=object))
