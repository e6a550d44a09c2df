"""The Python code in the docs. A page's blocks run in order as one program, in a folder with a copy of `samples`."""

import doctest
import re
import shutil
import subprocess
import sys
from pathlib import Path

import fragmenta as fr
import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page: Path, tmp_path: Path) -> None:
    program = "\n".join(BLOCK.findall(page.read_text("utf-8")))
    if "fragmenta.dask" in program:
        pytest.importorskip("dask")
    if (ROOT / "samples").exists():
        shutil.copytree(ROOT / "samples", tmp_path / "samples")
    (tmp_path / "page.py").write_text(program, "utf-8")
    subprocess.run([sys.executable, "page.py"], cwd=tmp_path, check=True, timeout=120)


def test_the_package_docstring() -> None:
    result = doctest.testmod(fr)
    assert result.attempted > 0 and result.failed == 0


def test_public_names_have_docstrings() -> None:
    things = [getattr(fr, name) for name in fr.__all__]
    classes = [thing for thing in things if isinstance(thing, type)]
    members = [value for thing in classes for name, value in vars(thing).items() if not name.startswith("_")]
    functions = [getattr(member, "__func__", member) for member in members if callable(member)]
    assert [thing for thing in things + functions if not thing.__doc__] == []


def test_the_stubs_ship() -> None:
    assert all((Path(fr.__file__).parent / name).exists() for name in ("py.typed", "_native.pyi"))
