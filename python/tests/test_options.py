"""Each front has every option of the library, whose names and choices are read from its errors."""

import re
import subprocess
import sys
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fragmenta as fr
import pytest
from fragmenta import _native

Options = list[tuple[str, bytes]]
C_PAGE = (Path(__file__).parents[2] / "docs/c.md").read_text("utf-8")


class Holder(typing.NamedTuple):
    make: Callable[[Options], object]
    python: Callable[..., object]
    command: str | None = None
    not_in_python: str = ""
    not_in_command: str = ""


def splitter(kind: str) -> Holder:
    # The command always streams, and keeps the gaps where it writes a folder.
    return Holder(
        lambda options: _native.Splitter(kind, options, None),
        getattr(fr, kind.title()).__new__,
        f"split {kind}",
        not_in_command={"archive": "restorable", "segments": "max_decoded"}.get(kind, "restorable max_decoded"),
    )


HOLDERS = {
    **{kind: splitter(kind) for kind in ["segments", "delimiter", "lines", "json", "xml", "csv", "archive"]},
    # A file has no attributes to merge, and the command gives its outputs the permissions of its inputs.
    "join": Holder(
        lambda options: _native.join_files([], "", options, True),
        fr.join_files,
        "merge",
        "attribute_strategy",
        "attribute_strategy",
    ),
    "compact": Holder(
        lambda options: _native.compact([], "", options, []),
        fr.compact,
        "merge",
        "attribute_strategy",
        "attribute_strategy",
    ),
    "folder": Holder(lambda options: _native.Folder("", options), fr.Folder.__init__, "merge"),
    "writer": Holder(lambda options: _native.write_folder([], "", options), fr.write_folder, "split csv", "", "mode"),
    "partition": Holder(_native.Partition, fr.Partition.__new__, "partition", "", "rejects_file"),
    "merge": Holder(lambda options: _native.merge([], options), fr.merge),
    "defragmenter": Holder(_native.Defragmenter, fr.Defragmenter.__init__),
    "bin packer": Holder(_native.BinPacker, fr.BinPacker.__init__),
    "document merger": Holder(lambda options: _native.DocumentMerger(options, None), fr.DocumentMerger.__init__),
    "file": Holder(lambda options: _native.Reassembler("", None, options), fr.Reassembler.__init__),
    "attribute file": Holder(lambda options: _native.AttributeFile("", "", None, options), fr.AttributeFile.__init__),
}
each_holder = pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)


def refusal(holder: Holder, name: str) -> fr.OptionError:
    with pytest.raises(fr.OptionError) as raised:
        holder.make([(name, b"?"), ("?", b"")])
    return raised.value


def names(holder: Holder) -> set[str]:
    return set(str(refusal(holder, "?").hint).removeprefix("the options are ").split(", "))


def keywords(function: Callable[..., object]) -> dict[str, Any]:
    hints = typing.get_type_hints(function)
    if "options" in hints:
        hints |= typing.get_type_hints(*typing.get_args(hints["options"]))
    return {name.removesuffix("_"): hint for name, hint in hints.items()}


def literals(hint: Any) -> set[str]:
    return {hint} if isinstance(hint, str) else {text for part in typing.get_args(hint) for text in literals(part)}


@each_holder
def test_python_types_each_option(holder: Holder) -> None:
    assert names(holder) - set(keywords(holder.python)) == set(holder.not_in_python.split())


@each_holder
def test_python_types_each_choice(holder: Holder) -> None:
    for name, hint in keywords(holder.python).items():
        if literals(hint) and (listed := re.search("must be one of (.*), not", refusal(holder, name).message)):
            for_files = {"json", "xml", "csv", "avro"} if name == "format" and not holder.command else set()
            assert literals(hint) == set(listed[1].split(", ")) - for_files, name


@pytest.mark.parametrize("key", [key for key, holder in HOLDERS.items() if holder.command])
def test_the_command_has_a_flag_for_each_option(key: str) -> None:
    holder = HOLDERS[key]
    command = [sys.executable, "-m", "fragmenta", *str(holder.command).split(), "--help"]
    flags = re.findall(r"^ +(?:-\w, )?--(?:no-)?([\w-]+)", subprocess.check_output(command, text=True), re.MULTILINE)
    assert names(holder) - {flag.replace("-", "_") for flag in flags} == set(holder.not_in_command.split())


@each_holder
def test_the_c_page_names_each_option(holder: Holder) -> None:
    assert {name for name in names(holder) if f"`{name}`" not in C_PAGE} == set()
