"""Merges and mergers."""

import io
import json
import pickle
import random
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import fragmenta as fr
import pytest


def piece(body: bytes, index: int, count: int | None = None, identifier: str = "a", **attributes: str) -> fr.Fragment:
    return fr.Fragment(body, identifier=identifier, index=index, count=count, attributes=attributes)


def test_edits_and_skips_travel_and_merge(tmp_path: Path) -> None:
    parts = fr.Json("$.a", restorable=True).split(b'{"a": [1, 2, 3], "b": 1.10}')
    edited = [parts[2], parts[0].replace(b"10"), parts[1].skip()]
    for travelled in (pickle.loads(pickle.dumps(edited)), [fr.Fragment.unpack(part.pack()) for part in edited]):
        merged = fr.merge(travelled)
        merged.write(tmp_path / "out")
        assert (
            (tmp_path / "out").read_bytes() == bytes(merged) == b"".join(merged.slices) == b'{"a": [10, 3], "b": 1.10}'
        )
    assert pickle.loads(pickle.dumps(parts)).to_list() == parts.to_list()
    with pytest.raises(fr.MergeError):
        fr.merge(parts[1:])


def test_a_split_with_no_fragments_is_restored_after_pickling() -> None:
    none = fr.Json("$.a").split(b'{"a": []}')
    assert bytes(fr.merge(none)) == bytes(fr.merge(pickle.loads(pickle.dumps(none)))) == b'{"a": []}'


def test_join_takes_any_fragments(tmp_path: Path) -> None:
    (tmp_path / "header").write_bytes(b"<")
    parts = [piece(b"2", 5, x="1"), piece(b"1", 0, identifier="b")]
    joined = fr.join(parts, header_file=tmp_path / "header", demarcator=",", attribute_strategy="unique")
    assert (bytes(joined), joined.count, joined.attributes["x"]) == (b"<2,1", 2, "1")


def test_a_write_goes_on_after_a_short_one() -> None:
    class Slow(io.BytesIO):
        def write(self, content: bytes) -> int:
            return super().write(content[:2])

    fr.merge([piece(b"12345", 0, 1)]).write(out := Slow())
    assert out.getvalue() == b"12345"


def test_defragmenter_hands_everything_back() -> None:
    merger = fr.Defragmenter(header=b"[", demarcator=b",", footer=b"]", timeout=timedelta(minutes=5))
    assert merger.push(piece(b"2", 1, 2)) is None and merger.push(piece(b"2", 1, 2)) is None
    with pytest.raises(fr.Rejected) as raised:
        merger.push(piece(b"other", 1, 2))
    rejected = pickle.loads(pickle.dumps(raised.value))
    assert (rejected.reason, bytes(rejected.fragment)) == ("conflict", b"other")
    merged, late = merger.push_many([piece(b"1", 0, 2), piece(b"1", 0, 2), piece(b"x", 1, identifier="b")])
    assert (bytes(merged), late.reason) == (b"[1,2]", "late")
    assert merger.identifiers() == ["b"] and merger.missing("b") == [range(1), range(2, 2**64 - 1)]
    assert merger.expire() == []
    with pytest.raises(fr.OptionError, match="monotonic"):
        merger.expire(time.time())
    [partial] = merger.expire(time.monotonic() + 301)
    assert (partial.reason, partial.missing[0], bytes(partial.join())) == ("TIMEOUT", range(1), b"[x]")
    assert merger.evict() is None and merger.drain() == []


def test_an_empty_result_is_true() -> None:
    assert piece(b"", 0) and fr.Defragmenter().push(piece(b"", 0, 1))


def test_a_set_that_cannot_be_merged_comes_back() -> None:
    merger, [first, second] = fr.Defragmenter(), fr.Json().split(b"[1,2]")
    merger.push(first)
    with pytest.raises(fr.Unmerged) as raised:
        merger.push(second.replace(b"{"))
    assert [bytes(part) for part in raised.value.fragments] == [b"1", b"{"]


def test_threads_share_a_defragmenter() -> None:
    contents = [b"%d\n" % number * 50 for number in range(20)]
    parts = [part for content in contents for part in fr.Lines().split(content)]
    random.Random(1).shuffle(parts)
    with ThreadPoolExecutor(4) as pool:
        merged = [bytes(one) for one in pool.map(fr.Defragmenter().push, parts) if one]
    assert sorted(merged) == sorted(contents)


def test_attributes_from_nifi_and_routing() -> None:
    part = fr.Fragment.from_attributes(b"x", {"fragment.identifier": "a", "fragment.index": "1"}, first_index=1)
    assert bytes(fr.merge([part.with_count(1)])) == b"x"
    # The published XXH3-64 of no bytes.
    assert fr.route("", 2**64 - 1) == 0x2D06800538D394C2


def test_reassembler(tmp_path: Path) -> None:
    file, segments = fr.Reassembler(tmp_path / "out"), fr.Segments(4).split(b"0123456789")
    assert [file.push(segments[2]), file.missing(), file.push(segments[0])] == [False, [range(2)], False]
    with pytest.raises(fr.Rejected):
        file.push(piece(b"x", 1))
    assert file.push(segments[1]) and file.is_complete and (tmp_path / "out").read_bytes() == b"0123456789"


def test_bin_packer() -> None:
    packer = fr.BinPacker(correlation="k", min_entries=2, max_entries=2, max_age=60, demarcator=",")
    released = [bytes(one) for key in "aba" for one in packer.push(piece(key.encode(), 0, k=key))]
    assert (released, packer.open_bins, packer.poll()) == ([b"a,a"], 1, [])
    assert [bytes(one) for one in packer.poll(time.monotonic() + 61)] == [b"b"]
    for end in ({"end_on": ("k", "!")}, {"end_when": lambda part: part.body == b"!"}):
        packer = fr.BinPacker(**end, ending="first")
        released = [one for key in "ab!c" for one in packer.push(piece(key.encode(), 0, k=key))] + packer.drain()
        assert [bytes(one) for one in released] == [b"ab", b"!c"]


def test_bins_as_archives() -> None:
    [merged] = fr.BinPacker(max_entries=1, format="zip", level=0).push(piece(b"text" * 99, 0, filename="a.txt"))
    archive = zipfile.ZipFile(io.BytesIO(merged))
    assert archive.read("a.txt") == b"text" * 99 and archive.infolist()[0].compress_size >= 4 * 99


def test_document_merger() -> None:
    parts = [piece(b'{"id": "page"}', 0, 3)]
    parts += [piece(text, index, 3, **{"container.id": "page"}) for index, text in [(1, b"kept"), (2, b"left out")]]

    def outcomes(count: int, **options: object) -> list[object]:
        merger = fr.DocumentMerger(**options)
        return [outcome for part in parts[:count] for outcome in merger.push(part)] + merger.drain()

    [merged] = outcomes(3, include=lambda part: part.index == 1)
    assert [entry["data"] for entry in json.loads(bytes(merged))["representations"]] == ["kept"]
    [partial] = outcomes(2)
    assert partial.missing == [range(2, 3)] and b"kept" in bytes(partial.document)
    [failed] = outcomes(3, include=lambda _: 1 / 0)
    assert isinstance(failed.__cause__, ZeroDivisionError) and [*map(bytes, failed.fragments)] == [*map(bytes, parts)]


def test_fragments_come_from_the_headers_of_a_message() -> None:
    kafka = [("fragment.identifier", "größe".encode()), ("fragment.index", b"2"), ("fragment.count", b"2")]
    amqp = {"fragment.identifier": "größe", "fragment.index": 1}
    parts = [
        fr.Fragment.from_attributes(body, headers, first_index=1) for body, headers in [(b"b", kafka), (b"a", amqp)]
    ]
    assert bytes(fr.merge(parts)) == b"ab"
    assert "trace" not in fr.Fragment.from_attributes(b"", amqp | {"trace": None}).attributes
    with pytest.raises(UnicodeDecodeError, match='in "trace"'):
        fr.Fragment.from_attributes(b"", amqp | {"trace": b"\xff"})


def test_a_defragmenter_says_why_there_is_no_room() -> None:
    def part(name: str, size: int, index: int = 0) -> fr.Fragment:
        return fr.Fragment(b"x" * size, identifier=name, index=index, count=2)

    merger = fr.Defragmenter(max_bytes=10)
    full, too_large, merged = merger.push_many([part("a", 8), part("b", 8), part("c", 11), part("a", 50, index=1)])
    assert (full.reason, too_large.reason, len(merged), merger.held_bytes()) == ("full", "too_large", 58, 0)
    with pytest.deprecated_call():
        merger = fr.Defragmenter(max_bins=1)
    assert [rejected.reason for rejected in merger.push_many([part("a", 1), part("b", 1)])] == ["full"]


def test_pieces_outlast_a_restart() -> None:
    source = bytearray(b'{"gap": "%s", "items": [1, 2]}' % (b"x" * 5000))
    fragments = [fragment.detach() for fragment in fr.Json("$.items", restorable=True).split(source)]
    expected = bytes(source)
    source.clear()  # This raises while any fragment still borrows it.
    *early, last = [message for fragment in fragments for message in fragment.pack_within("1kB")]
    assert max(map(len, early)) == 1000

    before, after = fr.Defragmenter(), fr.Defragmenter()
    assert before.push_many(map(fr.Fragment.unpack, early)) == []
    with pytest.raises(fr.FormatError, match="cut off"):
        after.resume(before.checkpoint()[:-1])
    assert after.resume(before.checkpoint()) == []
    assert after.held_bytes() == before.held_bytes() > 5000
    assert bytes(after.push(fr.Fragment.unpack(last))) == expected
    for limit in (10, -1, "much"):
        with pytest.raises(fr.OptionError, match="limit"):
            fragments[0].pack_within(limit)
