"""`map` and the `Restorer`."""

import gzip
import io
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fragmenta as fr
import pytest


def test_a_function_gives_bytes_text_or_a_fragment_in_order_on_this_thread() -> None:
    calls = []

    def change(item: fr.Fragment) -> bytes | bytearray | str | fr.Fragment:
        calls.append((item.index, threading.get_ident()))
        results: list[bytes | bytearray | str | fr.Fragment] = [b"0", '"é"', bytearray(b"[]"), item, item.skip()]
        return results[item.index % 5]

    out = io.BytesIO()
    mapped = fr.Json().map(b"[" + b"1," * 49_999 + b"1]", out, change)
    assert out.getvalue().decode() == "[" + ",".join(['0,"é",[],1'] * 10_000) + "]"
    assert mapped == fr.Mapped(fragments=50_000, edited=30_000, removed=10_000, notes=[])
    assert calls == [(index, threading.get_ident()) for index in range(50_000)]


def test_a_file_is_changed_in_place_or_not_at_all(tmp_path: Path) -> None:
    path = tmp_path / "t.csv.gz"
    path.write_bytes(gzip.compress(b"n,m\na,b\nc,d\n"))
    fr.Csv().map(path, path, lambda row: row.replace_body(bytes(row.body).upper()))
    with pytest.raises(TypeError, match="not NoneType"):
        fr.Csv().map(path, path, lambda row: None)  # type: ignore[arg-type,return-value]
    with pytest.raises(ZeroDivisionError):
        fr.Csv().map(path, path, lambda row: b"n,m\n%d,x\n" % (1 // (1 - row.index)))
    with pytest.raises(fr.MergeError, match="replace_body") as raised:
        fr.Csv().map(path, path, lambda row: row.body)
    assert raised.value.line == 2
    assert gzip.decompress(path.read_bytes()) == b"n,m\nA,B\nC,D\n"
    assert list(tmp_path.iterdir()) == [path]


def test_threads_share_a_restorer() -> None:
    source, out = b"".join(b"line %d\n" % number for number in range(2000)), io.BytesIO()
    with fr.Restorer(out) as restorer, ThreadPoolExecutor(4) as pool:
        lines = fr.Lines(restorable=True).stream(source)
        list(pool.map(lambda line: restorer.push(line.replace(bytes(line).upper())), lines))
    assert out.getvalue() == source.upper()


def test_a_restorer_leaves_no_file_unless_it_is_whole(tmp_path: Path) -> None:
    items = fr.Json().split(b"[1, 2]")
    with pytest.raises(fr.MergeError, match="1 is missing"), fr.Restorer(tmp_path / "out") as restorer:
        restorer.push(items[0])
    with pytest.raises(KeyError), fr.Restorer(tmp_path / "out") as restorer:
        restorer.push(items[0])
        restorer.push(items[1])
        raise KeyError
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("source", [b"[ ]\n", io.BytesIO(b"[ ]\n")])
def test_a_restorer_is_given_the_stream_of_a_source_without_items(source: bytes | io.BytesIO, tmp_path: Path) -> None:
    stream = fr.Json(restorable=True).stream(source)
    with fr.Restorer(tmp_path / "out") as restorer:
        assert list(stream) == []
        restorer.finish(stream)
    assert (tmp_path / "out").read_bytes() == b"[ ]\n"


def test_a_pickle_has_the_gaps_and_what_is_packed_or_written_from_a_filter_does_not(tmp_path: Path) -> None:
    source = b'[{"ok": true}, {"ssn": "SECRET"}]'
    kept = pickle.loads(pickle.dumps(list(fr.Json("$[?@.ok]").split(source))))
    assert bytes(fr.merge(kept)) == source
    assert b"SECRET" not in kept[0].pack()
    fr.Json("$[?@.ok]").write(source, tmp_path / "one")
    fr.write_folder(kept, tmp_path / "other")
    assert not any(b"SECRET" in path.read_bytes() for path in tmp_path.glob("*/*"))


HUGE = """
import fragmenta as fr
item, edited = {item!r}, {edited!r}
block = item * 5000
blocks = 5_000_000_000 // len(block) + 1
def pieces():
    yield {head!r}
    yield from (block for _ in range(blocks))
    yield {tail!r}
class Counter:
    size = 0
    def write(self, piece):
        self.size += len(piece)
out = Counter()
assert fr.{splitter}.map(pieces(), out, lambda _: edited).edited == blocks * 5000
assert out.size == len({head!r} + {tail!r}) + blocks * 5000 * (len(item) - 4)
# ru_maxrss would start at the peak of the process that started this one.
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM:"))
assert int(peak.split()[1]) < 100_000_000 / 1024, peak
"""


@pytest.mark.skipif("FRAGMENTA_SLOW" not in os.environ, reason="slow")
@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
@pytest.mark.parametrize(
    ("splitter", "head", "item", "tail", "edited"),
    [
        ("Json('$[*].card')", b"[", b'{"card":41111,"note":"' + b"x" * 300 + b'"},', b"{}]", b"0"),
        ("Xml('c')", b"<r>", b"<o><c>41111</c>" + b"x" * 300 + b"</o>", b"</r>", b"<c>0</c>"),
    ],
    ids=["json", "xml"],
)
def test_slow_five_gigabytes_are_mapped_in_flat_memory(
    splitter: str, head: bytes, item: bytes, tail: bytes, edited: bytes
) -> None:
    subprocess.run([sys.executable, "-c", HUGE.format(**locals())], check=True)
