"""What calls report."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ._errors import Error
from ._native import Fragments


@dataclass(frozen=True)
class Summary:
    """What a split has found."""

    fragments: int
    records: int
    """The items in the fragments, such as rows or JSON values."""
    bytes: int
    """The size of all fragments, wrappers included."""
    smallest: int
    largest: int
    gaps: int
    """The bytes between the fragments that a folder keeps, in order to restore the source."""
    scanned: int
    """The bytes of content, after decoding."""
    read: int
    """The bytes that were taken from the source, before decoding."""
    seconds: float
    notes: list[str]
    """What a person should be told, such as a title above a CSV header."""


@dataclass(frozen=True)
class Mapped:
    """What `map` did."""

    fragments: int
    edited: int
    """How many fragments were given other bytes than they had."""
    removed: int
    notes: list[str]


@dataclass(frozen=True)
class MergedParts:
    """What merging a folder found."""

    parts: int
    edited: int
    missing: int


@dataclass(frozen=True)
class BadLine:
    """A line of JSON Lines that is not JSON."""

    error: Error
    """What is wrong with it, and where."""
    offset: int
    """The offset of its first byte."""
    content: bytes
    """The line, without its end."""


@dataclass(frozen=True)
class Extracted:
    """What came out of an archive."""

    files: int
    bytes: int
    folders: int
    links: int
    skipped_links: list[str]
    """The symbolic links that were not made, as they could lead out of the folder."""
    metadata_not_set: int
    """The number of times and permissions that the file system refused to set."""


@dataclass(frozen=True)
class Compacted:
    """What `compact` did."""

    inputs: int
    outputs: int
    bytes: int
    oversize: int
    """How many outputs are over the cap, each with one input that is too big."""
    notes: list[str]


@dataclass(frozen=True)
class PartitionSummary:
    """What became of the records. `records_in` is always `records_out` plus `rejected` plus `left_out`."""

    records_in: int
    records_out: int
    rejected: int
    left_out: int
    """The records that `where` did not keep."""
    partitions: int
    outputs: int
    format: str
    rejects: bytes = field(repr=False)
    """The bad records themselves, with `rejects="keep"`."""
    reasons: list[Error]
    """Why each was rejected, with `rejects="keep"`. Otherwise, why the first ten were."""
    unmatched: list[str]
    """The names of the paths that matched no record, with `allow_unmatched`."""
    unmatched_paths: list[str]
    """The parts of those paths that matched none, such as `/b` of `/a = 1 or /b = 2`."""
    dialect: str | None
    """How CSV was read, as in `delimiter ';', quote '"'`."""
    notes: list[str]
    files: dict[str, dict[str, str]] = field(repr=False)
    """The attributes of each file that was written, by its path within the folder."""


class Partitioned(NamedTuple):
    """The outputs of `Partition.split`."""

    fragments: Fragments
    """Each is a whole document, with an attribute for each path."""
    summary: PartitionSummary


@dataclass(frozen=True)
class Report:
    """What a source is, and how to split it. It prints as `fragmenta inspect` does."""

    path: str | None
    size: int | None
    compression: str | None
    examined: int
    """The bytes that were looked at, after decoding."""
    is_whole: bool
    """Whether that was all of it."""
    format: str
    description: str
    encoding: str | None
    groups: list[dict[str, Any]]
    """What could be items, each with its `name`, `count`, `bytes` and `largest`."""
    table: dict[str, Any] | None
    """For CSV: `delimiter`, `quote`, `escape`, `title_rows` and `columns`."""
    notes: list[str]
    problem: Error | None
    """What is wrong with the source."""
    arguments: list[str]
    command: str
    """The command that splits it."""
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text
