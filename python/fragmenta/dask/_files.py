# mypy: disable-error-code="import-untyped"
"""Finds the files behind paths, globs and URLs, and reads their ranges on any worker."""

import errno
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias
from urllib.parse import unquote, urlsplit
from uuid import uuid4

from fsspec import AbstractFileSystem, url_to_fs
from fsspec.implementations.local import LocalFileSystem

from .._native import RangeSource
from .._options import option_error
from .._types import StrPath

Paths: TypeAlias = StrPath | Iterable[StrPath]

# What the stores call the details that change with a file's bytes, the most exact first.
_VERSION_KEYS = (
    *("ETag", "etag", "generation"),
    *("mtime", "LastModified", "last_modified", "Last-Modified", "modificationTime", "modify", "created"),
)


@dataclass(frozen=True)
class File:
    """A source as it travels to a worker."""

    store: AbstractFileSystem = field(repr=False)
    path: str = field(repr=False)
    attributes: dict[str, str]
    identifier: str
    """Drawn before any task runs, so that a retry gives the same fragments."""
    size: int = 0
    version: str = ""

    @property
    def name(self) -> str:
        return _shown(self.path)

    @property
    def is_local(self) -> bool:
        return isinstance(self.store, LocalFileSystem)

    def pinned(self) -> Self:
        """This file with the size and the version that it has now, and must keep."""
        # FTP answers from its cached listing of the folder, so it is not enough to forget this path.
        self.store.invalidate_cache()
        details = self.store.info(self.path)
        if details["size"] is None:
            raise OSError(f"{self.name}: the store does not tell its size, so it cannot be read in ranges")
        version = next((str(details[key]) for key in _VERSION_KEYS if details.get(key)), "")
        return replace(self, size=details["size"], version=version)

    def check(self) -> None:
        if self.pinned() != self:
            raise OSError(f"{self.name}: the source has changed since it was planned")

    def read(self, start: int, end: int) -> bytes:
        content: bytes = self.store.cat_file(self.path, start=start, end=end)
        # Only a look afterwards shows that these bytes are of the planned version.
        self.check()
        return content

    def open(self) -> RangeSource:
        label: dict[str, Any] = {"attributes": self.attributes, "identifier": self.identifier}
        if not self.is_local:
            return RangeSource.from_reader(self.read, self.size, self.version, name=self.name, **label)
        source = RangeSource(self.path, **label)
        self.check()
        return source


def find(paths: Paths, attributes: Mapping[str, str] | None, storage_options: Mapping[str, Any] | None) -> list[File]:
    """The files in the order of `paths`, and those of a glob by name. Each of `paths` must give at least one."""
    files = []
    for url in [paths] if isinstance(paths, str | os.PathLike) else paths:
        store, pattern = url_to_fs(os.fspath(url), **(storage_options or {}))
        for path in _matches(store, pattern):
            inherited = {"filename": _filename(path), **(attributes or {})}
            files.append(File(store, path, inherited, str(uuid4())))
    if not files:
        raise option_error("paths", "is empty")
    return files


def _is_web(path: str) -> bool:
    return path.startswith(("http://", "https://"))


def _shown(path: str) -> str:
    """A path without the secrets of a URL: a signature in its query, or a password before its host."""
    if not _is_web(path):
        return path
    url = urlsplit(path)
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"


def _filename(path: str) -> str:
    return (unquote(urlsplit(path).path) if _is_web(path) else path).rpartition("/")[2]


def _matches(store: AbstractFileSystem, pattern: str) -> list[str]:
    store.invalidate_cache()
    # A name such as `orders[1].json` is that file, if there is one.
    if "*" not in _shown(pattern) and store.isfile(pattern):
        return [pattern]
    found = sorted(path for path, details in store.glob(pattern, detail=True).items() if details["type"] != "directory")
    if not found:
        # This raises the real cause where there is one, such as a refused key.
        if "*" not in _shown(pattern) and store.info(pattern)["type"] == "directory":
            raise IsADirectoryError(errno.EISDIR, "Is a folder: add /* for its files", _shown(pattern))
        raise FileNotFoundError(errno.ENOENT, "No file matches", _shown(pattern))
    return found
