"""Folders, archives, joins and partitions, checked with Python's own readers."""

import io
import json
import pickle
import sys
import tarfile
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path

import fragmenta as fr
import pytest


def test_a_folder_is_edited_and_merged(tmp_path: Path) -> None:
    folder, out = tmp_path / "parts", io.BytesIO()
    assert fr.Json().write(io.BytesIO(b"[1, 2]"), folder).fragments == 2
    assert [bytes(part) for part in fr.Folder(folder)] == [b"1", b"2"] and fr.Folder(folder).format == "json"
    with pytest.raises(FileExistsError):
        fr.Json().write(b"[]", folder)
    min(folder.glob("part-*")).write_bytes(b"10")
    with pytest.raises(fr.MergeError):
        fr.Folder(folder).merge(tmp_path / "out")
    assert not (tmp_path / "out").exists()
    fr.Folder(folder, edited=True).merge(out)
    assert out.getvalue() == b"[10, 2]"


def test_any_fragments_make_a_folder(tmp_path: Path) -> None:
    parts = fr.Delimiter(",").split(b"a,b")
    for given, framing, content in [(parts, {}, b"a,b"), (reversed(parts), {"demarcator": "+"}, b"b+a")]:
        fr.write_folder(given, tmp_path / "parts", force=True, compress="gzip")
        fr.Folder(tmp_path / "parts", **framing).merge(tmp_path / "out")
        assert (tmp_path / "out").read_bytes() == content


def test_archives(tmp_path: Path) -> None:
    with zipfile.ZipFile(tmp_path / "in.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("docs/a.txt", "one")
        archive.writestr("b.bin", "two")
    assert fr.Archive(filter=r"\.txt$").split(tmp_path / "in.zip").to_list() == [b"one"]
    with (tmp_path / "in.zip").open("rb") as file:
        fr.write_archive(fr.Archive().stream(file), tmp_path / "out.tar", format="tar")
    with tarfile.open(tmp_path / "out.tar") as tar:
        assert tar.getnames() == ["docs/a.txt", "b.bin"]
    feeder = fr.Archive().feeder()
    assert [*map(bytes, feeder.feed((tmp_path / "out.tar").read_bytes()) + feeder.finish())] == [b"one", b"two"]
    fr.write_archive(fr.Archive(restorable=True).stream(tmp_path / "in.zip"), again := io.BytesIO())
    assert zipfile.ZipFile(again).read("b.bin") == b"two"
    assert fr.Archive().extract(tmp_path / "out.tar", tmp_path / "tree").files == 2
    assert (tmp_path / "tree/docs/a.txt").read_text() == "one"
    fr.join_files([tmp_path / "tree"], tmp_path / "tree.zip", format="zip")
    assert any(name.endswith("docs/a.txt") for name in zipfile.ZipFile(tmp_path / "tree.zip").namelist())


def test_join_files_and_compact(tmp_path: Path) -> None:
    paths = [tmp_path / f"{hour}.csv" for hour in range(3)]
    for path in paths:
        path.write_bytes(b"id\n1234\n")
    fr.join_files([paths[0], b"id\n5\n", io.BytesIO(b"id\n6\n")], tmp_path / "all", format="csv")
    assert (tmp_path / "all").read_bytes() == b"id\n1234\n5\n6\n"
    assert fr.compact(paths, tmp_path / "days", max_size=13, format="csv").outputs == 2
    assert (tmp_path / "days/part-000000.csv").read_bytes() == b"id\n1234\n1234\n"
    with pytest.raises(fr.OptionError, match=r"^format"):
        fr.join_files(paths, io.BytesIO())
    with pytest.raises(TypeError):
        fr.join_files(str(paths[0]), io.BytesIO(), format="csv")


def test_files_are_joined_with_the_options_of_their_splitter() -> None:
    fr.join_files([b"[1]\n[NaN]", b"[2]"], out := io.BytesIO(), format="json", multiple=True, allow_nan=True)
    assert out.getvalue() == b"[[1],[NaN],[2]]\n"
    with pytest.raises(fr.OptionError, match=r"^delimiter"):
        fr.join_files([b"a"], out, format="tar", delimiter=";")


@pytest.mark.skipif(sys.platform == "win32", reason="needs Unix permissions")
def test_output_is_no_more_readable_than_its_source(tmp_path: Path) -> None:
    (source := tmp_path / "private.csv").write_bytes(b"id\n1\n")
    source.chmod(0o600)
    fr.Csv().write(source, tmp_path / "parts")
    fr.Csv().print(source, tmp_path / "printed")
    fr.Folder(tmp_path / "parts").merge(tmp_path / "merged")
    fr.join_files([source], tmp_path / "joined", format="csv")
    fr.join_files([source, b"id\n2\n"], tmp_path / "mixed", format="tar")
    fr.compact([source], tmp_path / "compacted", max_size=100, format="csv")
    rows = fr.Csv().split(source)
    edited = [row.replace(b"id\n2\n") for row in rows]
    for name, fragments in {"rows": rows, "edited": edited, "stored": list(fr.Folder(tmp_path / "parts"))}.items():
        fr.merge(fragments).write(tmp_path / f"{name}.csv")
        fr.write_folder(fragments, tmp_path / name)
        fr.write_archive(fragments, tmp_path / f"{name}.tar", format="tar")
    fr.write_folder(fr.Csv().stream(source), tmp_path / "streamed")
    fr.Archive().write(tmp_path / "mixed", tmp_path / "entries")
    fr.Partition({"id": "/id"}, rejects_file=tmp_path / "rejects").write(source, tmp_path / "groups")
    fr.write_folder(fr.Partition({"id": "/id"}).split(source)[0], tmp_path / "kept")
    fr.write_folder(fr.Lines().split(rows[0]), tmp_path / "nested")
    public_first = [*fr.Lines().split(b"public\n" * 300), *rows]
    fr.write_folder(public_first, tmp_path / "late")
    fr.write_archive(public_first, tmp_path / "late.tar", format="tar")
    (tmp_path / "key").write_text("secret")
    (tmp_path / "key").chmod(0o600)
    fr.write_folder([fr.AttributeFile("key", tmp_path / "key").apply(public_first[0])], tmp_path / "keyed")
    source.unlink()
    fr.merge(rows).write(tmp_path / "after")
    assert [path for path in tmp_path.rglob("*") if path.stat().st_mode & 0o077] == []


def test_partition(tmp_path: Path) -> None:
    rows = b"name,state\nAda,NY\nBo,CA\nCy,NY\n"
    by_state = pickle.loads(pickle.dumps(fr.Partition({"state": "/state"}, from_="csv", to="json")))
    parts, summary = by_state.split(rows)
    names = {part.attributes["state"]: [row["name"] for row in json.loads(bytes(part))] for part in parts}
    assert names == {"NY": ["Ada", "Cy"], "CA": ["Bo"]} and pickle.loads(pickle.dumps(summary)).records_out == 3
    written = by_state.write(rows, tmp_path / "out").files
    appended = by_state.with_options(prefix="more-").append(rows, tmp_path / "out").files
    assert {*written, *appended} == {str(path.relative_to(tmp_path / "out")) for path in tmp_path.glob("out/state=*/*")}
    assert len(written) == len(appended) == 2


def test_partition_rejects_and_avro(tmp_path: Path) -> None:
    lines = b'{"a": 1}\n{oops\n'
    schema = {"type": "record", "name": "r", "fields": [{"name": "a", "type": "long"}]}
    [avro], summary = fr.Partition(from_="jsonl", to="avro", schema=schema, rejects="keep").split(lines)
    assert (summary.rejects, summary.reasons[0].line) == (b"{oops\n", 2)
    fr.Partition(from_="jsonl", rejects_file=tmp_path / "bad").split(lines)
    assert (tmp_path / "bad").read_bytes() == b"{oops\n"
    fr.join_files([avro, avro], joined := io.BytesIO(), format="avro")
    assert json.loads(bytes(fr.Partition(to="json").split(joined.getvalue()).fragments[0])) == [{"a": 1}] * 2


def test_record_path() -> None:
    assert pickle.loads(pickle.dumps(fr.RecordPath("/a[*]"))).evaluate('{"a": [1, "x"]}') == ["1", '"x"']


def test_attribute_file(tmp_path: Path) -> None:
    (tmp_path / "order.avsc").write_text('"string"')
    part = fr.Fragment(b"", identifier="a", index=0, attributes={"file": "order.avsc"})
    assert fr.AttributeFile("schema", tmp_path, named_by="file").apply(part).attributes["schema"] == '"string"'
    with pytest.raises(fr.LimitError):
        fr.AttributeFile("schema", tmp_path / "order.avsc", max_size=2).apply(part)


def test_a_folder_of_a_stream_restores(tmp_path: Path) -> None:
    stream = fr.Json().stream(b" [1, 2]\n")
    fr.write_folder(stream, tmp_path / "parts")
    fr.Folder(tmp_path / "parts").merge(tmp_path / "merged")
    assert (tmp_path / "merged").read_bytes() == b" [1, 2]\n" and list(stream) == []


def test_extracted_files_cannot_be_compressed(tmp_path: Path) -> None:
    with pytest.raises(fr.OptionError, match="compress"):
        fr.Archive().extract(bytes(1024), tmp_path / "out", compress="gzip")  # type: ignore[call-arg]


@pytest.mark.parametrize("fresh", [lambda: fr.Lines().stream(b"a\nb\n"), lambda: iter(fr.Lines().split(b"a\nb\n"))])
def test_a_refused_target_takes_no_fragment(tmp_path: Path, fresh: Callable[[], Iterable[fr.Fragment]]) -> None:
    fr.Lines().write(b"old\n", tmp_path / "parts")
    fragments = fresh()
    with pytest.raises(FileExistsError):
        fr.write_folder(fragments, tmp_path / "parts")
    with pytest.raises(FileNotFoundError):
        fr.write_archive(fragments, tmp_path / "absent" / "a.tar", format="tar")
    fr.write_folder(fragments, tmp_path / "parts", force=True)
    assert [bytes(part) for part in fr.Folder(tmp_path / "parts")] == [b"a\n", b"b\n"]
