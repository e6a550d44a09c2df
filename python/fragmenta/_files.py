"""Folders of fragments, archives and whole files."""

import json
import os
from collections.abc import Iterable
from typing import TypeVar, Unpack

from . import _native
from ._native import Fragment, Stream
from ._options import encode
from ._results import Compacted, MergedParts, Report, Summary
from ._types import (
    ArchiveFormat,
    Framing,
    JoinFormat,
    Joining,
    Oversize,
    Packing,
    Size,
    Source,
    StrPath,
    Target,
    Writing,
)

_T = TypeVar("_T")


class Folder:
    """A folder of fragments, as `Splitter.write` or `fragmenta split -o` made it. Iterate over it for them.

    A changed part is an error unless `edited`, and a missing one unless `skip_missing`. With `header`, `demarcator` or
    `footer`, `merge` joins the whole parts with those and leaves the gaps out.
    """

    count: int
    """The number of fragments."""
    size: int
    """The size of the content that was split, after decoding."""
    format: str
    """The kind of split."""
    identifier: str
    """What the fragments have in common."""

    def __init__(
        self,
        path: StrPath,
        *,
        edited: bool = False,
        skip_missing: bool = False,
        map: bool = True,
        threads: int | None = None,
        **options: Unpack[Framing],
    ) -> None:
        given = {"edited": edited, "skip_missing": skip_missing, "map": map, "threads": threads, **options}
        self.path, self._inner = path, _native.Folder(path, encode(given))
        self.count, self.size, self.format, self.identifier = self._inner.describe()

    def merge(self, target: Target) -> MergedParts:
        """Restores the content, in flat memory, to a path or a binary file object, and counts what was edited."""
        return MergedParts(*self._inner.merge(target))

    def __iter__(self) -> Stream:
        return self._inner.stream()

    def __len__(self) -> int:
        return self.count

    def __repr__(self) -> str:
        return f"<Folder {os.fspath(self.path)!r}: {self.count} fragments of {self.format}>"


def write_folder(fragments: Iterable[Fragment], folder: StrPath, **options: Unpack[Writing]) -> Summary:
    """Writes a file for each fragment into a new folder, which appears whole or not at all.

    The `Fragments` of a whole split keep their gaps, and so does a fresh stream of a path or a buffer (of an archive,
    with `restorable`). Any others keep their whole bytes and their attributes.

    - `force`: replaces a folder that holds nothing but fragmenta's own files.
    - `sync`: waits for the disk. `mode`: the files' Unix permissions. `compress`: compresses each part.
    - `max_files`: refuses more parts. The default is 1,000,000.
    """
    return Summary(**_native.write_folder(fragments, folder, encode(options)))


def write_archive(
    fragments: Iterable[Fragment], target: Target, *, format: ArchiveFormat | None = None, **options: Unpack[Packing]
) -> None:
    """Writes an entry for each fragment as it comes, named by its attributes `path` and `filename`.

    Without a `format`, the fragments must be all those of one archive, in order, and it is written again. `level` is
    how hard a zip is compressed, from 0 to 9. With `keep_path=False` names lose their folder.
    """
    _native.write_archive(fragments, target, encode({"format": format, **options}))


def join_files(
    sources: Iterable[Source],
    target: Target,
    *,
    format: JoinFormat | None = None,
    map: bool = True,
    **options: Unpack[Joining],
) -> list[str]:
    """Joins whole files under one wrapper, into one archive, or under a framing, and gives any notes for a person.

    It needs a `format`, or a `header`, `demarcator` or `footer`. An archive also takes folders. JSON, XML and CSV are
    read with the options of their splitters, such as `allow_nan` and `delimiter`; `quote=""` means no quoting.
    """
    return _native.join_files(_many(sources), target, encode({"format": format, "map": map, **options}), map)


def compact(
    paths: Iterable[StrPath],
    folder: StrPath,
    *,
    max_size: Size,
    max_entries: int | None = None,
    oversize: Oversize = "allow",
    format: JoinFormat | None = None,
    map: bool = True,
    force: bool = False,
    sync: bool = False,
    max_files: int | None = None,
    mode: int | None = None,
    **options: Unpack[Joining],
) -> Compacted:
    """Joins many files into few of at most `max_size`, in a new folder. No file is cut, and their order is kept.

    The other options are those of `join_files` and `write_folder`.
    """
    joining = {"max_size": max_size, "max_entries": max_entries, "oversize": oversize, "format": format, **options}
    writing = {"force": force, "sync": sync, "max_files": max_files, "mode": mode, "threads": options.get("threads")}
    return Compacted(**_native.compact(_many(paths), folder, encode(joining | {"map": map}), encode(writing)))


def _many(sources: Iterable[_T]) -> list[_T]:
    if isinstance(sources, str | bytes) or hasattr(sources, "read"):
        raise TypeError("expected a list of sources, not one")
    return list(sources)


def inspect(source: Source, *, all: bool = False) -> Report:
    """Looks at the start of a source, or at `all` of it, and says what it is and how to split it."""
    text, fields, problem = _native.inspect(source, all)
    return Report(**json.loads(fields) | {"text": text, "problem": problem})


class AttributeFile:
    """Sets the attribute `name` to the text of the file at `path`, which is read at each use.

    With `named_by`, `path` is a folder, and the value of that attribute is a file in it. A file over `max_size`, by
    default 1 MiB, is refused.
    """

    def __init__(self, name: str, path: StrPath, *, named_by: str | None = None, max_size: Size | None = None) -> None:
        self._inner = _native.AttributeFile(name, path, named_by, encode({"max_size": max_size}))

    def apply(self, fragment: Fragment) -> Fragment:
        """The fragment with the attribute set."""
        return self._inner.apply(fragment)
