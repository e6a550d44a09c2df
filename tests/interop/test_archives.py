"""GNU tar, Info-ZIP and Python read the archives that fragmenta writes, and fragmenta reads theirs."""

import os
import random
import shutil
import subprocess
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pytest

FRAGMENTA = str(Path(os.environ["FRAGMENTA"]).resolve())
TIME = 1_600_000_001
slow = pytest.mark.skipif("FRAGMENTA_SLOW" not in os.environ, reason="set FRAGMENTA_SLOW to run it")


def run(*command: str, stdin: bytes | None = None) -> bytes:
    if shutil.which(command[0]) is None:
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def snapshot(folder: str) -> dict[str, tuple[object, ...]]:
    def describe(path: Path) -> tuple[object, ...]:
        if path.is_symlink():
            return (os.readlink(path),)
        return (path.is_file() and path.read_bytes(), path.stat().st_mode, int(path.stat().st_mtime))

    return {str(path.relative_to(folder)): describe(path) for path in Path(folder).rglob("*")}


def unpack(archive: str, folder: str) -> None:
    Path(folder).mkdir()
    run(*(("unzip", "-q", archive, "-d", folder) if archive.endswith("zip") else ("tar", "xf", archive, "-C", folder)))


@pytest.fixture(autouse=True)
def scratch(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("TZ", "EST5")
    yield
    shutil.rmtree(tmp_path)


@pytest.fixture
def tree() -> dict[str, tuple[object, ...]]:
    files = {
        "run.sh": b"#!/bin/sh\n",
        "empty": b"",
        "é/日本語.txt": b"text\n" * 400_000,
        "long/" * 30 + "n" * 120: random.Random(1).randbytes(1_500_000),
    }
    for name, content in files.items():
        Path("tree", name).parent.mkdir(parents=True, exist_ok=True)
        Path("tree", name).write_bytes(content)
    Path("tree/run.sh").chmod(0o700)
    Path("tree/hollow").mkdir()
    Path("tree/link").symlink_to("run.sh")
    os.link("tree/run.sh", "tree/twin")
    for path in Path("tree").rglob("*"):
        os.utime(path, (TIME, TIME))
    return snapshot("tree")


@pytest.mark.parametrize("options", ["tar", "zip", "zip --level 0", "zip --level 9"])
def test_others_read_ours(tree: dict[str, tuple[object, ...]], options: str) -> None:
    archive = f"ours.{options[:3]}"
    run(FRAGMENTA, "merge", "tree", "--format", *options.split(), "-o", archive)
    unpack(archive, "out")
    assert snapshot("out/tree") == tree

    shutil.unpack_archive(archive, "python")
    found = snapshot("python/tree")
    assert found.keys() == tree.keys()
    assert all(found[name][0] == tree[name][0] for name in tree if name != "link")


@pytest.mark.parametrize(
    "command",
    [
        "tar --format=gnu -cf theirs.tar tree",
        "tar --format=pax -czf theirs.tar tree",
        "zip -qry theirs.zip tree",
        "zip -qry -fz -Z bzip2 theirs.zip tree",
        "zip -qry -P secret theirs.zip tree",
    ],
)
def test_we_read_and_restore_theirs(tree: dict[str, tuple[object, ...]], command: str) -> None:
    run(*command.split())
    archive = command.split()[-2]
    split = (FRAGMENTA, "split", "archive", "--password", "secret")
    run(*split, archive, "--keep-path", "-o", "kept")
    run(*split, "-", "--keep-path", "-o", "piped", stdin=Path(archive).read_bytes())
    run(*split, archive, "-o", "parts")
    run(FRAGMENTA, "merge", "parts", "-o", f"again-{archive}")
    unpack(f"again-{archive}", "restored")
    assert snapshot("kept/tree") == snapshot("piped/tree") == snapshot("restored/tree") == tree


def zip_details(archive: str) -> list[tuple[object, ...]]:
    with zipfile.ZipFile(archive) as opened:
        entries = opened.infolist()
    return [
        (it.filename, it.date_time, b"UT\x05" in it.extra, it.compress_type) for it in entries if it.filename.isascii()
    ]


@pytest.mark.parametrize("flags", ["-qry", "-qryX"])
def test_a_zip_keeps_its_clock_times_and_methods_in_any_zone(tree: object, flags: str) -> None:
    run("zip", flags, "theirs.zip", "tree")
    run("env", "TZ=JST-9", FRAGMENTA, "split", "archive", "theirs.zip", "-o", "parts")
    run("env", "TZ=PST8PDT", FRAGMENTA, "merge", "parts", "-o", "again.zip")
    assert zip_details("again.zip") == zip_details("theirs.zip")


def test_a_new_zip_has_local_clock_times(tree: object) -> None:
    run(FRAGMENTA, "merge", "tree/run.sh", "--format", "zip", "-o", "ours.zip")
    assert zip_details("ours.zip")[0][1] == (2020, 9, 13, 7, 26, 40)


@pytest.mark.parametrize("mark", [b"PK\x07\x08", b"PK00"])
def test_a_zip_may_start_with_a_spanning_mark(mark: bytes) -> None:
    Path("a").write_text("text\n")
    run("zip", "-q", "-s", "64k", "spanned.zip", "a")
    Path("marked.zip").write_bytes(
        mark + Path("spanned.zip").read_bytes().removeprefix(b"PK00").removeprefix(b"PK\x07\x08")
    )
    assert run(FRAGMENTA, "split", "archive", "marked.zip", "--print") == b"text\n"


@pytest.mark.parametrize("form", ["gnu", "pax"])
def test_a_tar_may_have_a_label(form: str) -> None:
    Path("a").write_text("text\n")
    run("tar", f"--format={form}", "-V", "backup", "-cf", "a.tar", "a")
    assert run(FRAGMENTA, "split", "archive", "a.tar", "--print") == b"text\n"


def test_an_edited_part_reaches_its_hard_link() -> None:
    Path("a").write_text("secret")
    os.link("a", "b")
    run("tar", "cf", "theirs.tar", "a", "b")
    run(FRAGMENTA, "split", "archive", "theirs.tar", "-o", "parts")
    Path("parts/part-000000.bin").write_text("public")
    run(FRAGMENTA, "merge", "parts", "--edited", "-o", "again.tar")
    unpack("again.tar", "out")
    assert Path("out/b").read_text() == "public" and Path("out/b").samefile("out/a")


def sizes_by_python(archive: str) -> list[int]:
    if archive.endswith("zip"):
        with zipfile.ZipFile(archive) as opened:
            assert opened.testzip() is None
            return [entry.file_size for entry in opened.infolist() if not entry.is_dir()]
    with tarfile.open(archive) as opened:
        return [entry.size for entry in opened if entry.isfile()]


@slow
@pytest.mark.parametrize("options", ["tar", "zip --level 0", "zip --level 1"])
def test_slow_entry_over_4_gib(options: str) -> None:
    archive, size = f"big.{options[:3]}", (4 << 30) + 5
    with open("big", "wb") as big:
        big.truncate(size)
    Path("after").write_bytes(b"after")
    run(FRAGMENTA, "merge", "big", "after", "--format", *options.split(), "-o", archive)
    if archive.endswith("zip"):
        run("unzip", "-tq", archive)
        assert run("unzip", "-p", archive, "after") == b"after"
    else:
        run("tar", "--compare", "-f", archive)
    assert sizes_by_python(archive) == [size, 5]
    ranges = run(FRAGMENTA, "split", "archive", archive, "--ranges").splitlines()
    assert [line.rsplit(b":", 1)[1] for line in ranges] == [b"%d}" % size, b"5}"]


@slow
@pytest.mark.parametrize("kind", ["tar", "zip"])
def test_slow_more_than_65535_entries(kind: str) -> None:
    archive, names = f"many.{kind}", [f"{index:05}" for index in range(70_000)]
    Path("many").mkdir()
    for name in names:
        Path("many", name).write_text(name)
    run(FRAGMENTA, "merge", "many", "--format", kind, "-o", archive)
    assert run(*(("unzip", "-p") if kind == "zip" else ("tar", "xOf")), archive).decode() == "".join(names)
    assert sizes_by_python(archive) == [5] * len(names)
    assert run(FRAGMENTA, "split", "archive", archive, "--print").decode().split() == names


@pytest.mark.parametrize("form", ["gnu", "0.0", "0.1", "1.0"])
@pytest.mark.parametrize("size", [10**7, 10**8])
def test_gnu_tars_sparse_files(tmp_path: Path, form: str, size: int) -> None:
    holey = tmp_path / ("long name " * 12)
    with holey.open("wb") as file:
        for offset in range(70_000, 4_000_000, 100_000):
            file.seek(offset)
            file.write(b"at %d" % offset)
        file.truncate(size)
    flags = ["--format=gnu"] if form == "gnu" else ["--format=pax", f"--sparse-version={form}"]
    subprocess.run(["tar", "--sparse", *flags, "-cf", "in.tar", holey.name], cwd=tmp_path, check=True)
    assert (tmp_path / "in.tar").stat().st_size < 10**6
    command = [FRAGMENTA, "split", "archive", "in.tar", "--keep-path", "-o", "out"]
    subprocess.run(command, cwd=tmp_path, check=True)
    made = tmp_path / "out" / holey.name
    assert made.stat().st_blocks * 512 < size / 4
    assert made.read_bytes() == holey.read_bytes()
