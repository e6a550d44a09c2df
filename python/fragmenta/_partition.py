"""Partitioning records."""

import json
from collections.abc import Mapping
from typing import Any, Literal, Self, Unpack

from . import _native
from ._options import Configured, arguments, encode, pairs
from ._results import Partitioned, PartitionSummary
from ._types import Oversize, Placing, RecordFormat, Size, Source, StrPath, Text


class Partition(Configured):
    """Groups records by the values of named RecordPaths, such as `{"state": "/address/state"}`, into one output for
    each group. With none, it converts and batches. It never changes: threads may share it, and it pickles.

    - `from_`, `to`: the formats. By default the input's is detected, and the outputs keep it.
    - `schema`: an Avro schema that sets the fields and their types.
    - `batch`, `max_size`, `oversize`: the most records and bytes in an output.
    - `max_partitions` (100,000), `max_item` (1 GiB): refuse more groups, or a longer record.
    - `rejects`: a bad record is an error, or with `"keep"` goes to the summary. `rejects_file` takes them to a file,
      and their reasons to that name with `.reasons`.
    - `allow_unmatched`: lets a path match no record.
    - `prefix`: what the files' names start with. The default is `part-`.
    - `grok`, `grok_patterns`: the pattern of a log's lines, and definitions as in a patterns file.
    - `record_start`: a regex that matches the first line of each log entry, where entries have several.

    The others are those of `Csv`, `Json` and `Xml`, and tell the input's format. `quote=""` means no quoting.
    """

    _inner: _native.Partition

    def __new__(
        cls,
        by: Mapping[str, str] | None = None,
        *,
        from_: RecordFormat | None = None,
        to: RecordFormat | None = None,
        schema: str | dict[str, Any] | None = None,
        batch: int | None = None,
        max_size: Size | None = None,
        oversize: Oversize = "error",
        max_partitions: int | None = None,
        max_item: Size | None = None,
        rejects: Literal["fail", "keep"] = "fail",
        rejects_file: StrPath | None = None,
        allow_unmatched: bool = False,
        prefix: str | None = None,
        grok: str | None = None,
        grok_patterns: str | None = None,
        record_start: str | None = None,
        header_rows: int | None = None,
        delimiter: Text | None = None,
        quote: Text | None = None,
        escape: Text | None = None,
        skip_rows: int | None = None,
        skip_empty: bool = False,
        path: str | None = None,
        allow_nan: bool = False,
        multiple: bool = False,
        element: str | None = None,
        depth: int | None = None,
        threads: int | None = None,
    ) -> Self:
        given = arguments(locals())
        options = given | {
            "by": pairs("by", by or {}),
            "from_": None,
            "from": from_,
            "schema": json.dumps(schema) if isinstance(schema, dict) else schema,
            # To give these at all says what the input's format is.
            "allow_nan": allow_nan or None,
            "skip_empty": skip_empty or None,
        }
        partition = super().__new__(cls)
        partition._arguments, partition._inner = given, _native.Partition(encode(options))
        return partition

    def split(
        self,
        source: Source,
        *,
        attributes: dict[str, str] | None = None,
        identifier: str | None = None,
        map: bool = True,
    ) -> Partitioned:
        """The outputs as fragments, which are all in memory, and the summary."""
        fragments, summary = self._inner.split(source, attributes, identifier, map)
        return Partitioned(fragments, PartitionSummary(**summary))

    def write(
        self,
        source: Source,
        folder: StrPath,
        *,
        attributes: dict[str, str] | None = None,
        map: bool = True,
        **options: Unpack[Placing],
    ) -> PartitionSummary:
        """Writes a new folder as Hive lays it out, `state=NY/part-000000.csv`, in flat memory. It appears whole or not
        at all. The options are those of `write_folder`.
        """
        return PartitionSummary(**self._inner.write(source, folder, encode(options), attributes, map))

    def append(
        self, source: Source, folder: StrPath, *, attributes: dict[str, str] | None = None, map: bool = True
    ) -> PartitionSummary:
        """Adds files to a Hive layout that other runs may be adding to, each with a `prefix` of its own. To run again
        changes nothing.
        """
        return PartitionSummary(**self._inner.write(source, folder, None, attributes, map))
