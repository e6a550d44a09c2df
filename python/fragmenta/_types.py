"""The types of arguments."""

import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias, TypedDict

from ._native import RangeSource

if TYPE_CHECKING:
    from typing_extensions import Buffer as Buffer
else:
    Buffer = bytes | bytearray | memoryview


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class AsyncReadable(Protocol):
    async def read(self, size: int, /) -> bytes: ...


class Writable(Protocol):
    def write(self, content: bytes, /) -> int | None: ...


StrPath: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = StrPath | Buffer | Readable | Iterable[Buffer] | RangeSource
Target: TypeAlias = StrPath | Writable
Size: TypeAlias = int | str
Seconds: TypeAlias = float | timedelta
Text: TypeAlias = bytes | str
Headers: TypeAlias = Mapping[str, Text | int] | Iterable[tuple[Text, Text | int]]
Oversize: TypeAlias = Literal["error", "allow"]
ArchiveFormat: TypeAlias = Literal["tar", "zip", "flowfile", "flowfile-v1", "flowfile-v2", "flowfile-v3"]
RecordFormat: TypeAlias = Literal["csv", "json", "jsonl", "xml", "avro", "log", "parquet", "grok"]
JoinFormat: TypeAlias = Literal["concat", "json", "xml", "csv", "avro"] | ArchiveFormat


class Framing(TypedDict, total=False):
    """Bytes to put before, between and after whole fragments, or files that hold them."""

    header: Text | None
    demarcator: Text | None
    footer: Text | None
    header_file: StrPath | None
    demarcator_file: StrPath | None
    footer_file: StrPath | None


class Packing(TypedDict, total=False):
    """How an archive is written."""

    level: int | None
    keep_path: bool
    threads: int | None


class Joining(Framing, Packing, total=False):
    """How files are joined. JSON, XML and CSV are read with these options of their splitters."""

    path: str | None
    element: str | None
    multiple: bool
    allow_nan: bool
    max_depth: int | None
    max_item: Size | None
    header_rows: int | None
    skip_rows: int | None
    delimiter: Text | None
    quote: Text | None
    escape: Text | None


class Merging(Framing, Packing, total=False):
    """How fragments are merged."""

    format: Literal["concat"] | ArchiveFormat | None
    attribute_strategy: Literal["common", "unique"]


class Placing(TypedDict, total=False):
    """How a new folder is made."""

    force: bool
    sync: bool
    max_files: int | None
    mode: int | None


class Writing(Placing, total=False):
    """How a folder of fragments is written."""

    compress: Literal["gzip", "zstd", "bzip2", "xz"] | None
    threads: int | None
