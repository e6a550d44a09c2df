"""The command on file systems that behave unlike a local disk, which `file_system.c` acts out."""

import os
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import pytest

FRAGMENTA = str(Path(os.environ["FRAGMENTA"]).resolve())
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs LD_PRELOAD and /proc")
Run = Callable[..., subprocess.CompletedProcess[str]]


@pytest.fixture(scope="module")
def library(tmp_path_factory: pytest.TempPathFactory) -> Path:
    library = tmp_path_factory.mktemp("preload") / "file_system.so"
    source = Path(__file__).with_name("file_system.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
    return library


@pytest.fixture
def run(library: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Run:
    """Runs a shell line in a folder that has `a.csv`, its `parts`, and `a.tar` with the folder `d`."""

    def run(line: str, **variables: str) -> subprocess.CompletedProcess[str]:
        environment = os.environ | variables | {"LD_PRELOAD": str(library), "fragmenta": FRAGMENTA}
        return subprocess.run(line, shell=True, env=environment, capture_output=True, text=True)

    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("k,v\n" + "a,0123456789\n" * 100_000)
    line = "$fragmenta split csv a.csv --batch 50000 -o parts && mkdir -m 700 d && cp a.csv d && tar cf a.tar d"
    run(line).check_returncode()
    return run


@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ("split csv a.csv --batch 50000", "part-000001"),
        ("split csv a.csv --batch 50000", "_manifest.gaps"),
        ("split csv a.csv --batch 50000", "_manifest.index"),
        ("split csv a.csv --batch 50000", "_manifest.json"),
        ("split archive a.tar --keep-path", "d/a.csv"),
        ("partition a.csv --by k", "part-000000"),
        ("partition a.csv --by k", "_manifest.parts"),
        ("partition a.csv --by k", "_manifest.tree"),
        ("merge a.csv a.csv --format csv --max-size 9M", "part-000000"),
        ("merge parts", "/"),
        ("convert a.csv", "/"),
    ],
)
def test_a_write_that_is_lost_at_close_leaves_nothing(run: Run, command: str, victim: str) -> None:
    done = run(f"$fragmenta {command} -o out", QUIRK="close", VICTIM=victim)
    assert done.returncode == 1 and "quota" in done.stderr
    assert sorted(os.listdir()) == ["a.csv", "a.tar", "d", "parts"]


def test_a_write_to_standard_output_that_is_lost_is_an_error(run: Run) -> None:
    assert "quota" in run("$fragmenta merge parts > out", QUIRK="close", VICTIM="/out").stderr


def test_no_temporary_folder_stays_on_nfs(run: Run) -> None:
    run("$fragmenta split csv a.csv --batch 50000 -o parts --force", QUIRK="open-name").check_returncode()
    assert sorted(os.listdir()) == ["a.csv", "a.tar", "d", "parts"]


def test_extraction_goes_on_where_times_and_permissions_are_refused(run: Run) -> None:
    done = run("$fragmenta split archive a.tar --keep-path -o out", QUIRK="metadata")
    assert done.returncode == 0 and "refused to set 3 times or permissions" in done.stderr
    assert Path("out/d/a.csv").read_bytes() == Path("a.csv").read_bytes()


@pytest.mark.parametrize(
    "line",
    [
        "$fragmenta merge parts",
        "$fragmenta merge a.csv --format csv --max-size 9M",
        "$fragmenta merge d --format tar",
        "$fragmenta merge d --format zip --max-size 9M",
        "$fragmenta partition a.csv --to avro",
        "cat a.csv | $fragmenta partition - --from csv --to avro",
        "$fragmenta split lines - --batch 50000 < a.csv",
    ],
)
def test_no_map_maps_no_file(run: Run, line: str) -> None:
    assert run(f"{line} -o mapped", QUIRK="no-mmap").returncode == 99
    run(f"{line} -o read --no-map", QUIRK="no-mmap").check_returncode()


def test_no_map_holds_for_the_temporary_files_of_an_archive(run: Run) -> None:
    with open("large", "wb") as large:
        large.truncate(65 << 20)
    with zipfile.ZipFile("large.zip", "w") as stored, tarfile.open("large.tar", "w") as tar:
        stored.write("large")
        tar.add("large")
    for archive in ["large.zip", "large.tar"]:
        assert run(f"cat {archive} | $fragmenta split archive -", QUIRK="no-mmap").returncode == 99
        assert "1 fragment" in run(f"cat {archive} | $fragmenta split archive - --no-map", QUIRK="no-mmap").stdout
