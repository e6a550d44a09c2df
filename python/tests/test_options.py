"""The options that Python and the manual offer are those that the library declares."""

import inspect
import subprocess
import sys
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fragmenta as fr
import pytest
from fragmenta import _native

ROOT = Path(__file__).parents[2]
DECLARED = _native.declarations()
FUNCTIONS: dict[str, Callable[..., object]] = {
    **{kind: getattr(fr, kind.title()).__new__ for kind, _ in _native.formats()},
    "join": fr.join_files,
    "compact": fr.compact,
    "folder": fr.Folder.__init__,
    "writer": fr.write_folder,
    "partition": fr.Partition.__new__,
    "merge": fr.merge,
    "defragmenter": fr.Defragmenter.__init__,
    "bin packer": fr.BinPacker.__init__,
    "document merger": fr.DocumentMerger.__init__,
    "file": fr.Reassembler.__init__,
    "attribute file": fr.AttributeFile.__init__,
}
each_holder = pytest.mark.parametrize("holder", DECLARED)


def keywords(function: Callable[..., object]) -> dict[str, Any]:
    hints = typing.get_type_hints(function)
    if "options" in hints:
        hints |= typing.get_type_hints(*typing.get_args(hints["options"]))
    return {name.removesuffix("_"): hint for name, hint in hints.items()}


def literals(hint: Any) -> set[str]:
    return {hint} if isinstance(hint, str) else {text for part in typing.get_args(hint) for text in literals(part)}


def test_the_splitter_classes_are_up_to_date() -> None:
    subprocess.run([sys.executable, ROOT / "python/make-splitters", "--check"], check=True)


@each_holder
def test_python_types_each_option(holder: str) -> None:
    # A file has no attributes to merge.
    left_out = {"attribute_strategy"} if holder in ("join", "compact") else set()
    assert {option["name"] for option in DECLARED[holder]} - set(keywords(FUNCTIONS[holder])) == left_out


@each_holder
def test_python_types_each_choice(holder: str) -> None:
    hints = keywords(FUNCTIONS[holder])
    for option in DECLARED[holder]:
        takes_fragments = option["name"] == "format" and holder in ("merge", "defragmenter", "bin packer")
        only_for_files = {"json", "xml", "csv", "avro"} if takes_fragments else set()
        if option["choices"] and option["name"] in hints:
            assert literals(hints[option["name"]]) == set(option["choices"]) - only_for_files, option["name"]


@each_holder
def test_python_has_no_default_of_its_own(holder: str) -> None:
    parameters = inspect.signature(FUNCTIONS[holder]).parameters
    for option in DECLARED[holder]:
        default = parameters[option["name"]].default if option["name"] in parameters else None
        if default not in (None, (), inspect.Parameter.empty):
            assert str(default).lower() == (option["default"] or "false").lower(), option["name"]


@each_holder
def test_the_c_page_names_each_option(holder: str) -> None:
    page = (ROOT / "docs/c.md").read_text("utf-8")
    assert [option["name"] for option in DECLARED[holder] if f"`{option['name']}`" not in page] == []
